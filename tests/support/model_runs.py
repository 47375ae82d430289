"""Made-up results of `opconform model`."""

from stored_runs import result, store, wrong_values

from opconform.model.case import GRAPH
from opconform.model.result import DepthPoint, ModelFacts, NotableNodes

MADE_UP = "The inputs are made up."


def model_result(stem, status="pass", on="ort", message="", error=None, **facts):
    file = f"nets/{stem}.onnx"
    model = ModelFacts(**{"file": file, "nodes": 400, "precision": "float32", **facts})
    fields = {"op": "(model)", "suite": file, "message": message, "relative_error": error}
    return result(f"model/{stem}", status, on, model=model, **fields)


def depth(error, rounding):
    """Every fourth of 400 nodes; both arguments are functions of the position."""
    return [
        DepthPoint(position=at, node=f"/n{at}", op="Conv", error=error(at), rounding=rounding(at))
        for at in range(4, 401, 4)
    ]


def notable(role, position, ops, message, **fields):
    names = [f"/n{at}" for at in range(position - len(ops) + 1, position + 1)]
    return NotableNodes(
        role=role, position=position, names=names, ops=ops, message=message, **fields
    )


def model_run(path):
    """`ort` is right, `vino` is wrong at node 200, and `cv` lacks 164 nodes."""
    lacking = range(11, 339, 2)
    right = model_result(
        "net",
        message="The outputs are as near to the reference as rounding allows.",
        error=6e-7,
        rounding=9e-7,
        remarks=[MADE_UP],
        depth=depth(lambda at: 0.0 if at < 30 else at * 2e-9, lambda at: 6e-8 + at * 3e-9),
        operators={"Conv": {"ran": 230}, "Erf": {"ran": 164}, "Shape": {"folded": 6}},
    )
    wrong = model_result(
        "net",
        "fail",
        "vino",
        "The outputs are wrong. One Conv is wrong when it is run alone.",
        error=0.4,
        precision="bfloat16, the runtime's default",
        remarks=[MADE_UP, "Asking for inner values changed the outputs."],
        depth=depth(
            lambda at: None if at > 360 else 0.3 if at >= 200 else at * 2e-5, lambda at: at * 3e-5
        ),
        notable=[
            notable("sensitive", 80, ["Erf"], "Its inputs nearly cancel."),
            notable("wrong", 200, ["Conv"], "1 of 6 wrong", case="model/net//n200", file="a.yaml"),
            notable("stops", 302, ["Conv", "Erf"], "SIGSEGV", case="model/net//n302"),
        ],
        operators={"Conv": {"pass": 1, "fail": 1, "ran": 228}, "Erf": {"ran": 164}},
    )
    refused = model_result(
        "net",
        "unsupported",
        "cv",
        "The runtime lacks Erf.",
        remarks=[MADE_UP],
        depth=depth(lambda at: None, lambda at: 6e-8 + at * 3e-9),
        notable=[
            notable("lacking", at, ["Erf"], "no such layer", case=f"model/net//n{at}")
            for at in lacking
        ],
        operators={"Conv": {"skip": 230}, "Erf": {"unsupported": 164}},
    )
    alone = [
        result("model/net//n4", on="vino", op="Conv"),
        result("model/net//n200", "fail", "vino", op="Conv", suite="a.yaml", detail=wrong_values()),
        result("model/net//n302", "crash", "vino", op=GRAPH, ops=("Conv", "Erf"), suite="b.onnx"),
        *(result(f"model/net//n{at}", "unsupported", "cv", op="Erf") for at in lacking),
    ]
    return store(path, [right, *alone, wrong, refused], cases=1, suites=["nets/net.onnx"])
