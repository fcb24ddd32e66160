from reckon_cli.flags import BaseUrl, Json, ModelName, Prm, SettingsFile, Where


async def serve(
    *service: str,
    host: str | None = None,
    port: int | None = None,
    http_port: int | None = None,
    metrics_port: int | None = None,
    model: ModelName = None,
    base_url: BaseUrl = None,
    prm: Prm = None,
    settings: SettingsFile = None,
    as_json: Json = False,
) -> None:
    """Run services on one port until interrupted.

    Parameters
    ----------
    service
        reasoner, generation, sandbox, prm, navigator, planner or trainer. By default, all whose address is not set.
    host
        127.0.0.1 by default. Any other than loopback needs RECKON_TOKEN or mutual TLS.
    port
        50051 by default; 0 takes a free one.
    http_port
        Serve the OpenAI-compatible endpoint on this port; 0 takes a free one.
    metrics_port
        Serve Prometheus metrics on this port.
    """
    import asyncio
    import gc
    import json
    import signal
    from contextlib import suppress

    from reckon.errors import InvalidRequestError
    from reckon_cli import services
    from reckon_runtime.logs import log_as_json

    if unknown := set(service) - set(services.SERVICES):
        raise InvalidRequestError(f"unknown service {min(unknown)!r}; choose from {', '.join(services.SERVICES)}")
    where = Where(model=model, base_url=base_url, prm=prm, settings=settings)
    loaded = services.settings_for(where, host=host, port=port, http_port=http_port, metrics_port=metrics_port)
    names = list(service) or services.unless_elsewhere(services.SERVICES, loaded)
    if http_port is not None and "reasoner" not in names:
        raise InvalidRequestError("--http-port needs the reasoner among the services")
    log_as_json(loaded.log_level)
    async with services.start(names, loaded, public=True, wait_for_model_server=True) as hosted:
        gc.freeze()  # what has been loaded stays, and need not be walked again
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            with suppress(NotImplementedError):  # Windows
                asyncio.get_running_loop().add_signal_handler(number, stop.set)
        if as_json:
            print(json.dumps({"address": hosted.address, "services": names, "base_url": hosted.base_url}), flush=True)
        else:
            http = f"\nOpenAI base URL: {hosted.base_url}" if hosted.base_url else ""
            print(f"Serving {', '.join(names)} on {hosted.address}{http}", flush=True)
        await stop.wait()
