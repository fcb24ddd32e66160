import shutil
import tempfile

from tests.support.waiting import until
from tests.thor.test_tirgen import ROWS, writer


async def test_job_succeeds_after_the_temporary_directory_is_cleaned(
    folder, scripted, reaches, tmp_path_factory, monkeypatch
):
    temporary_directory = tmp_path_factory.mktemp("tmp")
    monkeypatch.setattr(tempfile, "tempdir", str(temporary_directory))
    model = await scripted(writer)
    (folder.root / "rows.csv").write_text(f"question,answer\n{ROWS[0]['question']},42\n")
    settings = {"base_url": model.url, "sandbox_warm": False, "sandbox_workers": 1, "nsjail": "off"}
    async with folder.trainer("generation", "sandbox", **settings) as client:
        assert (await client.execute("print(1)")).stdout == "1\n"
        shutil.rmtree(temporary_directory)
        job = await reaches(client, await client.submit_job("tirgen", "rows.csv"), "succeeded")
        assert job.result["metrics"]["kept"] == 1
        await until(lambda: not list(temporary_directory.glob("reckon-job-*")))
