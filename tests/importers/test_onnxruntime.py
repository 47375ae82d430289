import pytest
from imported_sources import confirmed, imported, reason

from opconform.importers.importing import import_tests
from opconform.model.case import Tolerance

CLIP = """
TEST(Clip, Upper) {
  OpTester test("Clip", 12);
  test.AddInput<float>("x", {2}, {1.f, 9.f});
  test.AddOptionalInputEdge<float>();
  test.AddInput<float>("max", {}, {5.f}, true);
  test.AddOutput<float>("y", {2}, {1.f, 5.f});
  %s
  test.Run(OpTester::ExpectResult::kExpectSuccess, "", {kTensorrtExecutionProvider});
}"""


def test_opset_weights_and_omitted_inputs_carry_over(tmp_path):
    (case,) = confirmed(imported(tmp_path, "onnxruntime", CLIP % ""))
    assert (case.op, case.opset) == ("Clip", 12)
    assert [tensor and tensor.const for tensor in case.inputs] == [False, None, True]


@pytest.mark.parametrize(
    ("checker", "setting", "wanted"),
    [
        ("struct DefaultTolerance;", "", Tolerance(rtol=1e-4, atol=1e-5)),
        (
            "struct DefaultTolerance;",
            'test.SetOutputAbsErr("y", 0.1f);',
            Tolerance(rtol=1e-4, atol=0.1),
        ),
        ("float threshold;", "", Tolerance(atol=1e-4)),
        ("float threshold;", 'test.SetOutputRelErr("y", 0.1f);', Tolerance(rtol=0.1)),
    ],
)
def test_the_tolerance_is_the_releases_own(tmp_path, checker, setting, wanted):
    folder = tmp_path / "onnxruntime/test/providers/cpu"
    folder.mkdir(parents=True)
    (folder.parent / "checkers.cc").write_text(checker)
    (folder / "clip_test.cc").write_text(CLIP % setting)
    (case,) = confirmed(import_tests("onnxruntime", tmp_path))
    assert case.source.tolerance == wanted


def test_a_typed_test_runs_for_each_type(tmp_path):
    source = """
    template <typename T> class Typed : public ::testing::Test {};
    using Kinds = ::testing::Types<float, MLFloat16>;
    TYPED_TEST_SUITE(Typed, Kinds);
    TYPED_TEST(Typed, Softmax) {
      OpTester test("Softmax", 13);
      test.AddAttribute("axis", int64_t{0});
      test.AddInput<TypeParam>("x", {2}, {TypeParam(3.f), TypeParam(3.f)});
      test.AddOutput<TypeParam>("y", {2}, {TypeParam(.5f), TypeParam(.5f)});
      test.ConfigEp(DefaultCpuExecutionProvider()).RunWithConfig();
    }"""
    cases = confirmed(imported(tmp_path, "onnxruntime", source))
    assert [(case.dtypes, case.attrs) for case in cases] == [
        (("float32",), {"axis": 0}),
        (("float16",), {"axis": 0}),
    ]


def test_a_setting_that_is_not_understood_leaves_the_test(tmp_path):
    source = CLIP % "test.SetCustomOutputVerifier(check);"
    assert reason(imported(tmp_path, "onnxruntime", source)).endswith("SetCustomOutputVerifier")


def test_a_refusal_must_be_one_that_onnx_calls_for(tmp_path):
    failing = (CLIP % "").replace("kExpectSuccess", "kExpectFailure")
    assert "does not call for" in reason(imported(tmp_path, "onnxruntime", failing))
    bad_shapes = """TEST(Add, Shapes) {
      OpTester test("Add");
      test.AddInput<float>("a", {2}, {1, 2});
      test.AddInput<float>("b", {3}, {1, 2, 3});
      test.AddOutput<float>("y", {0}, {});
      test.Run(OpTester::ExpectResult::kExpectFailure, "can't broadcast");
    }"""
    (case,) = confirmed(imported(tmp_path, "onnxruntime", bad_shapes))
    assert (case.expect_error, case.opset) == (True, 7)
