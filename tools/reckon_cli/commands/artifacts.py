from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Literal

from cyclopts import App

from reckon_cli.flags import BaseUrl, Json, ModelName, Reach, Server, SettingsFile, Where

artifacts = App(
    name="artifacts",
    help="Move files to and from the trainer, and choose what is served. With --server, each takes RECKON_ADMIN_TOKEN.",
)


@artifacts.command
async def put(source: Path, path: str | None = None, /, *, reach: Reach = Reach(), as_json: Json = False) -> None:
    """Upload a file or a folder, and print its path. An artifact is never replaced.

    Parameters
    ----------
    source
        On this machine. A folder's hidden files are left out, and named.
    path
        In the artifact folder, such as data/train.jsonl. By default, one under uploads/ that follows the contents.
    """
    from reckon.artifacts import find_hidden_paths
    from reckon_cli import output, services, trainer_client

    async with trainer_client.connect(services.settings_for(reach)) as client:
        path = await client.put_artifact(source, path)
    output.print_json({"path": path, "skipped": find_hidden_paths(source)}) if as_json else print(path)


@artifacts.command
async def get(path: str, destination: Path = Path(), /, *, reach: Reach = Reach(), as_json: Json = False) -> None:
    """Download a file or a folder. Nothing on this machine is replaced.

    Parameters
    ----------
    path
        In the artifact folder, such as jobs/ID/out/adapter.
    destination
        Its new name, or a folder to put it in.
    """
    from reckon_cli import output, services, trainer_client

    if destination.is_dir():
        destination /= PurePosixPath(path).name
    async with trainer_client.connect(services.settings_for(reach)) as client:
        await client.get_artifact(path, destination)
    output.print_json({"path": path, "destination": str(destination)}) if as_json else print(destination)


@artifacts.command(name="list")
async def list_artifacts(path: str = "", /, *, reach: Reach = Reach(), as_json: Json = False) -> None:
    """Show what a folder holds. With no path, also show what is promoted."""
    from reckon_cli import output, services, trainer_client
    from reckon_methods.evaluation.tables import Table

    async with trainer_client.connect(services.settings_for(reach)) as client:
        found, promoted = await client.list_artifacts(path), [] if path else await client.list_promotions()
    if as_json:
        output.print_json({"artifacts": found, "promoted": promoted})
        return
    for each in found:  # no table, which would cut short a path that is to be copied
        size, when = "" if each.folder else f"{each.size:,}", datetime.fromtimestamp(each.modified)
        print(f"{when:%Y-%m-%d %H:%M} {size:>15}  {output.plain(each.path)}{'/' * each.folder}")
    if not found:
        print("There are no artifacts here. `reckon artifacts put FILE` uploads one.")
    if rows := [(each.kind, f"{each.name}@{each.version}", each.source) for each in promoted]:
        output.print_tables([Table("Promoted", ("Kind", "Served", "From"), rows)])


@artifacts.command
async def promote(
    source: str,
    /,
    *,
    name: str | None = None,
    force: bool = False,
    model: ModelName = None,
    base_url: BaseUrl = None,
    server: Server = None,
    settings: SettingsFile = None,
    as_json: Json = False,
) -> None:
    """Serve a policy or an adapter on every replica, from the next request on.

    Parameters
    ----------
    source
        An artifact: a job's jobs/ID/out, a policy's file, or a peft folder.
    name
        Serve it only to requests that give this --policy or --adapter. Without a name, it becomes the default.
    force
        Take an adapter whose base model has another name than the served model.
    model
        With no --server: the model to try an adapter on, as `reckon serve` will be given it.
    """
    from reckon_cli import output, services, trainer_client

    loaded = services.settings_for(Where(model=model, base_url=base_url, server=server, settings=settings))
    files = (loaded.artifacts / source / folder / "adapter_config.json" for folder in (".", "adapter"))
    tried = not loaded.trainer_address and any(file.is_file() for file in files)
    async with trainer_client.connect(loaded, ["generation"] * tried) as client:
        now = await client.promote(source, name, force=force)
    if as_json:
        output.print_json(now)
    else:
        print(f"Serving {now.name}@{now.version} ({now.kind}). `reckon artifacts rollback {now.name}` undoes this.")


@artifacts.command
async def rollback(
    name: str,
    /,
    *,
    kind: Literal["adapter", "navigator", "planner"] | None = None,
    reach: Reach = Reach(),
    as_json: Json = False,
) -> None:
    """Undo the latest promotion under a name.

    Parameters
    ----------
    name
        As `reckon artifacts list` shows it, without the version.
    kind
        Needed only if things of two kinds have that name.
    """
    from reckon_cli import output, services, trainer_client

    async with trainer_client.connect(services.settings_for(reach)) as client:
        now = await client.roll_back(name, kind=kind)
    if as_json:
        output.print_json(now)
    elif now.version:
        print(f"Serving {name}@{now.version} ({now.kind}).")
    else:
        print(f"Nothing is promoted as {name} now, as before its first promotion.")
