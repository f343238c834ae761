"""`treecoder records`: models of tables that hold no note."""

import argparse
import json
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from treecoder import records
from treecoder.errors import InputError
from treecoder.storage import check_replaceable


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    names: dict[str, Any] = {"type": _names, "action": "extend", "default": [], "metavar": "COLUMNS"}
    paths = {"model": "a folder from `train`", "embeddings": "a folder from `embed`", "table": "a table of records"}

    def action(name: str, run: Callable[[argparse.Namespace], None], summary: str, *inputs: str) -> Any:
        command = actions.add_parser(name, help=summary, description=summary)
        command.set_defaults(action=run)
        for path in inputs:
            command.add_argument(path, type=Path, help=paths[path])
        return command.add_argument

    train = action("train", _train, "learn a column of codes from the others", "table")
    train("--target", required=True, help="the codes to predict, in one column or several", **names)
    train("--numbers", help="columns of numbers, such as age", **names)
    train("--categories", help="columns that hold one value, such as sex", **names)
    train("--tokens", **names | {"action": "append"}, help="one list, such as dx02..dx15, main token first; repeatable")
    train("--sequences", help="the TR, TE and TI (ms) and flip angle of MRI sequences", **names)
    train("--patient", help="no patient is on both sides of a split (default: patient_id or the like, else the id)")
    train("--network", choices=["gru", "feedforward"], default="gru", help="(default: gru)")
    train("--commonest", type=int, default=1000, metavar="N", help="learn N codes; others are misses (default: 1000)")
    train("--ablate", action="store_true", help="also train and measure without each group of inputs")
    train("--json", action="store_true", help="print the report as JSON")

    predict = action("predict", _predict, "give each record its codes", "model", "table")
    audit = action("audit", _audit, "list under- and over-coded records", "model", "table")
    audit("-o", "--output", type=Path, help="write the list as JSON Lines, and print only the summary")

    embed = action("embed", _embed, "learn a vector for each code", "table")
    embed("--codes", "--tokens", required=True, help="the columns of codes, such as dx01..dx15", **names)
    embed("--dimensions", type=int, default=50, help="(default: 50)")

    nearest = action("nearest", _nearest, "list the codes nearest to one", "embeddings")
    nearest("code")
    nearest("-n", "--count", type=int, default=10, help="(default: 10)")

    vectors = action("vectors", _vectors, "give each encounter a vector", "embeddings", "table")
    vectors("--pooling", choices=["sum", "max"], default="sum", help="(default: sum)")

    projector = action("projector", _projector, "export for the TensorFlow Embedding Projector", "embeddings")

    forecast = action("forecast", _forecast, "estimate each area's share of a yearly total, such as spending", "table")
    forecast("--area", required=True, metavar="COLUMN", help="the province, region or country")
    forecast("--time", required=True, metavar="COLUMN", help="the year, written like 2019, 2019-20 or 2019-04-01")
    forecast("--target", required=True, metavar="COLUMN", help="the amount; rows where it is empty are estimated")
    forecast("--numbers", required=True, help="the inputs; put the population first unless it is so named", **names)
    forecast("--model", help="last, population, linear, network or lstm (default: the best on the table's history)")
    forecast("--plots", type=Path, metavar="FOLDER", help="draw lines, a heat map, and estimated against actual")
    forecast("-o", "--output", type=Path, required=True, help="a CSV file of area, time and share")

    for add in (train, embed):
        add("--id", "--id-column", help="the column that names a record (default: id or the like, else its number)")
        add("--encounter", help="rows that share this value are one record: lists join, a number takes its largest")
    for add in (train, embed, forecast):
        add("--missing", **names | {"metavar": "VALUES"}, help="values that mean blank, as in --missing=-9,-7")
        add("--seed", type=int, default=0, help="(default: 0)")
    for add in (train, embed, projector):
        add("-o", "--output", type=Path, required=True, help="the folder to write")
    for add in (predict, vectors):
        add("-o", "--output", type=Path, help="a JSON Lines file (default: standard output)")


def run(args: argparse.Namespace) -> int:
    output = getattr(args, "output", None)
    if output and args.action in (_train, _embed, _projector):
        _check_folder(output)
    elif output:
        check_replaceable(output, b"area,time,share\n" if args.action is _forecast else b'{"id":"', "an earlier output")
        if output.exists() and output.samefile(args.table):
            raise InputError(f"{output} is the table being read. Choose another name.")
    args.action(args)
    return 0


def _train(args: argparse.Namespace) -> None:
    columns = records.Columns(**{name: getattr(args, name) for name in records.Columns.model_fields})
    options = {name: getattr(args, name) for name in ("network", "commonest", "ablate", "seed")}
    table = records.read_records(args.table, columns)
    model, report = records.train(table, columns, **options)
    model.save(args.output)
    print(report.model_dump_json(indent=2) if args.json else report.as_text())


def _predict(args: argparse.Namespace) -> None:
    model = records.RecordModel.load(args.model)
    _write(args.output, (line.model_dump_json() for line in model.predict(model.read(args.table))))


def _audit(args: argparse.Namespace) -> None:
    from treecoder.audit import describe, summarise

    model = records.RecordModel.load(args.model)
    audits = list(model.audit(model.read(args.table, target=True)))
    if args.output:
        _write(args.output, (audit.model_dump_json() for audit in audits))
    else:
        _write(None, (describe(audit) for audit in audits if audit.problems or not audit.complete))
    _write(None, [summarise(audits).as_text()])


def _embed(args: argparse.Namespace) -> None:
    columns = records.Columns(tokens=[args.codes], id=args.id, encounter=args.encounter, missing=args.missing)
    [codes] = records.read_records(args.table, columns).lists.values()
    embeddings = records.CodeEmbeddings.fit(codes, columns, args.dimensions, args.seed)
    embeddings.save(args.output)
    print(f"Learnt {len(embeddings.description.codes):,} codes from {len(codes):,} encounters.")


def _nearest(args: argparse.Namespace) -> None:
    from treecoder.evaluation.render import aligned

    embeddings = records.CodeEmbeddings.load(args.embeddings)
    found = embeddings.nearest(args.code, args.count)
    _write(None, aligned([[code, f"{similarity:.3f}", embeddings.title(code)] for code, similarity in found]))


def _vectors(args: argparse.Namespace) -> None:
    embeddings = records.CodeEmbeddings.load(args.embeddings)
    table = records.read_records(args.table, embeddings.description.columns)
    [codes] = table.lists.values()
    rows = zip(table.ids, embeddings.encounters(codes, args.pooling).astype(float).round(5), strict=True)
    lines = ({"id": id, "vector": vector.tolist(), "format": 1} for id, vector in rows)
    _write(args.output, (json.dumps(line, separators=(",", ":")) for line in lines))


def _projector(args: argparse.Namespace) -> None:
    records.CodeEmbeddings.load(args.embeddings).export(args.output)


def _forecast(args: argparse.Namespace) -> None:
    if args.plots:
        _check_folder(args.plots)
    options = {name: getattr(args, name) for name in ("area", "time", "target", "numbers", "model", "missing", "seed")}
    forecast = records.forecast(args.table, **options)
    forecast.save(args.output)
    if args.plots:
        forecast.draw(args.plots)
    _write(None, [forecast.as_text()])


def _check_folder(folder: Path) -> None:
    if not next(filter(Path.exists, [folder, *folder.parents])).is_dir():
        raise InputError(f"{folder} cannot be a folder, because a file is in the way. Choose another name.")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _write(path: Path | None, lines: Iterable[str]) -> None:
    if path:
        from treecoder.records.stored import write_lines

        write_lines(path, lines)
    else:
        sys.stdout.buffer.writelines(f"{line}\n".encode() for line in lines)
