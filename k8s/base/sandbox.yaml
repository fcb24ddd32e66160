# Holds its own token and nothing else.
apiVersion: apps/v1
kind: Deployment
metadata: {name: reckon-sandbox, labels: {app.kubernetes.io/component: sandbox}}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: sandbox}
  template:
    metadata:
      labels: {app.kubernetes.io/component: sandbox}
    spec:
      serviceAccountName: reckon-sandbox
      containers:
        - name: reckon
          image: reckon:0.1.0-sandbox
          args: [serve, sandbox]
          ports:
            - {name: grpc, containerPort: 50053}
          env:
            - {name: RECKON_PORT, value: "50053"}
            - {name: RECKON_TOKEN, valueFrom: {secretKeyRef: {name: reckon-tokens, key: sandbox}}}
            - {name: RECKON_NSJAIL, value: "off"} # components/nsjail turns it on
            - {name: RECKON_SANDBOX_WORKERS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
          # A snippet may take 1 GiB, on the express worker too. Its clock is the wall's, so a worker needs a whole core.
          resources:
            requests: {cpu: 2, memory: 1Gi}
            limits: {cpu: 2, memory: 4Gi}
