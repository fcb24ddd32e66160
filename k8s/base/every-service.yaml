# Merged into each Deployment.
apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  progressDeadlineSeconds: 3600 # the first start downloads a model
  template:
    spec:
      enableServiceLinks: false
      terminationGracePeriodSeconds: 360 # the sleep, the drain, and time to exit
      securityContext:
        runAsNonRoot: true
        runAsUser: 2000
        runAsGroup: 2000
        fsGroup: 2000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app.kubernetes.io/name: reckon}}
          matchLabelKeys: [app.kubernetes.io/component]
      containers:
        - name: reckon
          ports:
            - {name: health, containerPort: 8081}
            - {name: metrics, containerPort: 9090}
          env:
            - {name: RECKON_HOST, value: 0.0.0.0}
            - {name: RECKON_HEALTH_PORT, value: "8081"}
            - {name: RECKON_METRICS_PORT, value: "9090"}
            - {name: RECKON_DRAIN_SECONDS, value: "300"}
          startupProbe: {grpc: {port: 8081}, periodSeconds: 3, timeoutSeconds: 3, failureThreshold: 600}
          readinessProbe: {grpc: {port: 8081}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {grpc: {port: 8081, service: liveness}, periodSeconds: 20, timeoutSeconds: 20, failureThreshold: 6}
          # It serves on until callers have heard of its successor. The cluster's DNS may cache for 30 seconds.
          lifecycle: {preStop: {sleep: {seconds: 35}}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
