import pytest
from imported_sources import confirmed, imported, reason

from opconform.model.case import Tolerance


def method(tmp_path, body):
    source = f"""using static Tensorflow.Binding;
    namespace Sample {{ [TestClass] public partial class Tests {{
        Tensor m = tf.constant(new float[,] {{ {{ 1, -2 }}, {{ 3, 4 }} }});
        [TestMethod] public void Case() {{ {body} }}
    }} }}"""
    return imported(tmp_path, "tensorflow-net", source, "Tests.cs")


def test_named_arguments_and_a_flat_golden(tmp_path):
    body = """var y = tf.reduce_sum(m, 1, keepdims: true, name: "sum");
        Assert.IsTrue(Equal(new[] { -1f, 7f }, y.ToArray<float>()));"""
    (case,) = confirmed(method(tmp_path, body))
    assert case.outputs[0].values.tolist() == [[-1], [7]]
    assert case.source.tolerance == Tolerance(atol=1e-6)


def test_a_golden_that_is_checked_row_by_row(tmp_path):
    body = """var y = tf.transpose(m);
        assertAllClose(new[] { 1f, 3f }, y[0].numpy());
        Assert.AreEqual(y[1, 0], -2f); Assert.AreEqual(4f, (float)y[1, 1]);"""
    (case,) = confirmed(method(tmp_path, body))
    assert case.outputs[0].values.tolist() == [[1, 3], [-2, 4]]
    assert case.source.tolerance == Tolerance(atol=1e-5)


def test_the_c_api_with_a_helper_in_another_file(tmp_path):
    body = """using var status = TF_NewStatus();
        var op = TFE_NewOp(null, "MatMul", status);
        for (int i = 0; i < 2; i++) TFE_OpAddInput(op, Matrix(false), status);
        var results = new IntPtr[2];
        c_api.TFE_Execute(op, results, out var count, status);
        var t = TFE_TensorHandleResolve(results[0], status);
        var got = new float[1];
        tf.memcpy(got, TF_TensorData(t), TF_TensorByteSize(t));
        EXPECT_EQ(9f, got[0]);"""
    assert reason(method(tmp_path, body)).endswith("not defined in the files read: Matrix")
    (tmp_path / "Helpers.cs").write_text("""public partial class Tests {
        IntPtr Matrix(bool async) {
            var t = c_api.TF_AllocateTensor(TF_FLOAT, new long[] { 1, 1 }, 2, 4);
            tf.memcpy(c_api.TF_TensorData(t), new float[] { 3 }, sizeof(float));
            return c_api.TFE_NewTensorHandle(t, null);
        } }""")
    (case,) = confirmed(method(tmp_path, body))
    assert (case.op, case.inputs[1].values.tolist()) == ("MatMul", [[3]])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("Assert.AreEqual((2, 2), tf.abs(m).shape);", "checks none"),
        ("Assert.AreEqual(tf.abs(m)[0, 1], 2f);", "only part"),
        ("Equal(new[] { 1f, 2f, 3f, 4f }, tf.abs(m).ToArray<float>());", "checks none"),
        ("Assert.AreEqual(tf.reduce_sum(tf.abs(m)), 10f);", "one operator's result"),
        ("m[0, 0] = 2; Assert.AreEqual(tf.reduce_sum(m), 7f);", "changes an object"),
        ("var row = tf.abs(m)[index: 0];", "names an argument where that is not understood: index"),
    ],
)
def test_what_states_no_whole_result_is_left(tmp_path, body, cause):
    assert cause in reason(method(tmp_path, body))


def test_an_abstract_test_costs_only_itself(tmp_path):
    source = """public abstract class Tests {
        [TestMethod] public abstract void Later();
        [TestMethod] public void Now() { Assert.AreEqual(tf.abs(tf.constant(-2f)), 2f); }
    }"""
    later, now = imported(tmp_path, "tensorflow-net", source, "Tests.cs").accounts
    assert (later.status, later.reasons) == ("left", ("has no body",))
    assert now.status == "imported"
