"""Question files as people and programs save them, and the output file that a batch resumes from."""

import json

import pytest

from digvideo import InvalidRequest, ServerError
from digvideo.batch.journal import Job, journal
from digvideo.batch.rows import read_rows
from digvideo.wire import Result

CLEAN = 'video,question,options\na b.mp4,"Où, exactly?",Left|Right\n'
OBJECT = '{"video": "a b.mp4", "question": "Où, exactly?", "options": ["Left", "Right"]}'


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "questions").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_rows(tmp_path / "questions")

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        f"My questions,,\n\n{CLEAN},,\n\n",
        CLEAN + "video,question,options\n",
        "sep=;\nVideo;Question;Options\na b.mp4;Où, exactly?;Left | Right",
        "Notes\t Video path \tQUESTION\tA\tB\tC\nx\ta b.mp4\tOù, exactly?\tLeft\tRight\t\n",
        'video, question, option 2, option 1\na b.mp4, "Où, exactly?", Right, Left',
        'video,question,option,option,n\na b.mp4,"Où, exactly?",Left,Right,3',
        '"video","question","options"\n"a b.mp4","Où, exactly?","Left\nRight"',
        ",video,question,options\n0,a b.mp4,\"Où, exactly?\",\"['Left', 'Right']\"",
        'video,question,options\na b.mp4,"Où, exactly?","[""Left"", ""Right""]"',
        OBJECT,
        f"```json\n{OBJECT}\n```\n",
        f"\ufeff# mine\r\n\r\n{OBJECT},\r\n",
        json.dumps([json.loads(OBJECT)], indent=2),
    ],
)
def test_every_spelling_gives_the_same_row(read, tmp_path, content):
    (row,) = read(content)
    assert (row.id, row.source, row.fault) == (1, tmp_path / "a b.mp4", None)
    assert (row.question, row.options) == ("Où, exactly?", ("Left", "Right"))


def test_ids_and_numbers_stay_as_they_were_written(read):
    assert [(r.id, r.options) for r in read("id,video,question,a,b\n007,v,How many?,1,2.50")] == [
        ("007", ("1", "2.50"))
    ]
    assert [
        (r.id, r.options) for r in read('{"id": 0, "video": "v", "question": "?", "options": [1, 2]}')
    ] == [(0, ("1", "2"))]


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (CLEAN + "v,Where, exactly?,Left|Right", "line 3: more cells than the header"),
        (CLEAN + 'v,Where?,"Left, Right"', "line 3: options: put | between"),
        (CLEAN + "v,Where?,Left||Right", "line 3: options.1"),
        (CLEAN + ",Where?", "line 3: video: must not be empty"),
        (CLEAN + "v", "line 3: question: must not be empty"),
        (OBJECT + '\n{"video": ', "line 2: not valid JSON"),
        (OBJECT + "\n" + '{"a":' * 100_000, "line 2: not valid JSON"),
        (f"[{OBJECT}, 3]", "item 2: not valid JSON"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_row_names_its_line_and_spoils_no_other(read, content, fault):
    good, bad = read(content)
    assert (good.fault, bad.fault[: len(fault)]) == (None, fault)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no questions"),
        ("video,question\n", "no questions"),
        ("a.mp4,Why?\n", "header row"),
        (CLEAN.encode("cp1252"), "line 2 is not UTF-8"),
        ('video,question\nv,"Why?\nv,How?\nv,"When?"\n', "line 2 has a quote"),
        (json.dumps(json.loads(OBJECT), indent=2), "one whole object on each line"),
        (f"[{OBJECT}", "not valid JSON"),
    ],
)
def test_a_file_that_cannot_be_read_safely_is_refused_with_the_cause(read, content, message):
    with pytest.raises(InvalidRequest, match=message):
        read(content)


@pytest.fixture
def run(read, tmp_path):
    """Answers the questions that have no answer yet, and returns those."""

    def run(*questions, failing=(), **settings):
        jobs = [
            Job(row, settings) for row in read("video,question\n" + "".join(f"v,{q}\n" for q in questions))
        ]
        with journal(tmp_path / "out", jobs) as record:
            pending = [job for job in jobs if not job.entry]
            for job in pending:
                result = Result.model_construct(answer=job.row.question.lower() + "\u2028")
                record(job, ServerError("no") if job.row.question in failing else result)
        return [job.row.question for job in pending]

    return run


def test_resuming_retries_errors_and_follows_rows_that_moved(run, tmp_path):
    assert run("A", "B", "A", failing="B") == ["A", "B", "A"]
    assert run("New", "A", "B", "A", "A") == ["New", "B", "A"]
    entries = map(json.loads, (tmp_path / "out").read_text().splitlines())
    assert sorted((e["id"], e["answer"].strip()) for e in entries) == list(enumerate(["new", *"abaa"], 1))


def test_a_file_of_other_results_or_of_anything_else_is_left_alone(run, tmp_path):
    run("A")
    for content in ((tmp_path / "out").read_text(), "my notes", OBJECT + "\n"):
        (tmp_path / "out").write_text(content)
        with pytest.raises(InvalidRequest, match="choose another output file"):
            run("A", frames=2)
        assert (tmp_path / "out").read_text() == content
