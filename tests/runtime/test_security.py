import pytest
import trustme

from reckon import AsyncClient, Tls
from reckon.errors import InvalidRequestError, PermissionDeniedError, UnauthenticatedError, UnavailableError
from reckon_runtime.auth import Gate
from reckon_runtime.settings import Settings


async def run(address, **connection):
    async with AsyncClient(address, **connection) as client:
        return (await client.execute("6 * 7")).stdout


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "example.test"])
def test_an_open_address_needs_a_token(host):
    with pytest.raises(InvalidRequestError, match="RECKON_TOKEN"):
        Gate.for_listener(Settings(host=host, admin_token="admin", token=" "))
    assert Gate.for_listener(Settings(host=host, token="secret")).token == "secret"


async def test_the_token_is_checked(serve, monkeypatch):
    address = await serve("sandbox", token="secret")
    for token in (None, "", "secre", "secret2"):
        with pytest.raises(UnauthenticatedError):
            await run(address, token=token)
    monkeypatch.setenv("RECKON_TOKEN", "secret")
    assert await run(address) == "42\n"


@pytest.mark.parametrize(
    "gate", [Gate("user", "admin"), Gate("user"), Gate(admin_token="admin"), Gate(mutual_tls=True)]
)
def test_a_users_credentials_never_open_an_admin_call(gate):
    gate.check("Bearer user", admin=False)
    with pytest.raises(PermissionDeniedError):
        gate.check("Bearer user", admin=True)
    if gate.admin_token:
        gate.check("Bearer admin", admin=True)


async def test_separate_services_each_take_their_own_token(scripted, serve):
    model = await scripted(["```python\nprint(3)\n```\n", "\\boxed{3}"])
    addresses = {
        "generation_address": await serve("generation", base_url=model.url, token="inner"),
        "sandbox_address": await serve("sandbox", token="jail"),
    }
    address = await serve("reasoner", token="user", generation_token="inner", sandbox_token="jail", **addresses)
    async with AsyncClient(address, token="user") as client:
        assert (await client.solve("?", strategy="tools")).answer == "3"
        assert (await client.execute("6 * 7")).stdout == "42\n"
    with pytest.raises(UnauthenticatedError):
        await run(address, token="jail")


async def test_a_callers_token_is_not_passed_on(scripted, serve):
    sandbox = await serve("sandbox", token="user")
    address = await serve(
        "reasoner", "generation", base_url=(await scripted()).url, token="user", sandbox_address=sandbox
    )
    with pytest.raises(UnavailableError, match="RECKON_SANDBOX_TOKEN"):
        await run(address, token="user")


@pytest.fixture
def pem(tmp_path):
    files = {}
    for side in ("server", "client"):
        authority = trustme.CA()
        leaf = authority.issue_cert("127.0.0.1")
        for name, blob in (
            ("ca", authority.cert_pem),
            ("cert", leaf.cert_chain_pems[0]),
            ("key", leaf.private_key_pem),
        ):
            files[f"{side}_{name}"] = tmp_path / f"{side}_{name}.pem"
            blob.write_to_path(files[f"{side}_{name}"])
    return files


async def test_tls(serve, pem):
    address = await serve("sandbox", tls_cert=pem["server_cert"], tls_key=pem["server_key"])
    assert await run(address, tls=Tls(pem["server_ca"])) == "42\n"
    for tls in (None, Tls(pem["client_ca"])):
        with pytest.raises(UnavailableError):
            await run(address, tls=tls)


async def test_mutual_tls(serve, pem):
    server = {"tls_cert": pem["server_cert"], "tls_key": pem["server_key"], "tls_client_ca": pem["client_ca"]}
    assert Gate.for_listener(Settings(host="0.0.0.0", **server)).mutual_tls
    address = await serve("sandbox", **server)
    assert await run(address, tls=Tls(pem["server_ca"], pem["client_cert"], pem["client_key"])) == "42\n"
    for tls in (Tls(pem["server_ca"]), Tls(pem["server_ca"], pem["server_cert"], pem["server_key"])):
        with pytest.raises(UnavailableError):
            await run(address, tls=tls)
