import os
import signal

import pytest
from support.coding_server import coding_server

from treecoder import Coder, Result
from treecoder.errors import InputError, SettingsError
from treecoder.runs.cluster import code_dataset, gguf_share

real = pytest.mark.real


@real
def test_a_cluster_gives_the_coders_results_though_a_worker_is_killed(ray):
    rows = [{"id": f"{n:03}", "text": f"Visit {n}. Has gout."} for n in range(40)] + [{"id": "empty", "text": None}]
    killed = []

    def kill_the_actor(body):
        if len(server.requests) == 10:
            killed.extend(a["Pid"] for a in ray._private.state.actors().values() if "_Actor" in a["ActorClassName"])
            for pid in killed:
                os.kill(pid, signal.SIGKILL)

    with coding_server(fault=kill_the_actor) as server:
        settings = {"model": "openai:gpt-test", "base_url": server.url, "strategy": "direct", "concurrency": 1}
        coded = code_dataset(ray.data.from_items(rows, override_num_blocks=2), actors=1, **settings).take_all()
        assert len(killed) == 1 and len(server.requests) == 41  # only the request under way is sent again
        expected = Coder(**settings).code_many(rows)
    coded.sort(key=lambda row: row["id"])
    assert [Result.model_validate_json(row["result"]) for row in coded] == expected
    assert coded[-1]["codes"] is None and not coded[-1]["complete"] and all(row["codes"] for row in coded[:-1])


@pytest.mark.parametrize(
    ("nodes", "actors", "share"),
    [
        ([{"CPU": 2.0}], None, (1, 2, 0)),
        ([{"CPU": 8.0}], 4, (4, 2, 0)),
        ([{"memory": 1.0}, {"CPU": 16.0}, {"CPU": 64.0}], None, (10, 8, 0)),
        ([{"CPU": 2.0}, {"CPU": 16.0, "GPU": 4.0}], None, (4, 4, 1)),
        ([{"CPU": 16.0, "GPU": 4.0}], 2, (2, 8, 2)),
        ([{"CPU": 16.0, "GPU": 2.0}], 3, (3, 5, 0.5)),
        ([{"memory": 1.0}], None, (None, 1, 0)),
    ],
)
def test_a_gguf_actors_share_of_the_cluster(nodes, actors, share):
    assert gguf_share(nodes, actors) == share


@real
def test_a_gguf_actor_gets_the_nodes_cores(ray, tmp_path):
    def threads(search):
        from treecoder.models.llama import thread_count

        (tmp_path / "threads").write_text(str(thread_count()))
        yield from ()

    notes = ray.data.from_items([{"id": str(n), "text": "Has gout."} for n in range(10)])
    coded = code_dataset(notes, model=os.environ["TREECODER_TEST_GGUF"], strategy=threads)
    coded.write_parquet(tmp_path / "out")
    assert ray.data.read_parquet(tmp_path / "out").count() == 10
    assert (tmp_path / "threads").read_text() == "2"


@real
def test_what_cannot_work_is_refused_before_any_note_is_coded(ray):
    notes = ray.data.from_items([{"id": "a", "text": "Has gout."}] * 2)
    with pytest.raises(InputError, match="more than one note: a"):
        code_dataset(notes)
    with pytest.raises(InputError, match="no column note"):
        code_dataset(notes, text_column="note")
    with pytest.raises(SettingsError, match="cap_calls"):
        code_dataset(notes, cap_calls=5)


@real
def test_columns_give_the_sex_and_the_date(ray):
    rows = [
        {"id": day, "text": "Assessment: left breast cancer.", "Gender": "M", "date": day}
        for day in ("2026-05-14", "2018-01-15")
    ]
    coded = {row["id"]: row for row in code_dataset(ray.data.from_items(rows), actors=1).take_all()}
    assert list(coded["2026-05-14"]["codes"]) == ["C50.922"]
    assert "release add" in coded["2018-01-15"]["error"]
