import pytest
from imported_sources import confirmed, imported, reason

from opconform.model.case import Tolerance

FIXTURE = """
using executorch::aten::ScalarType;
class OpTest : public OperatorTest {
 protected:
  Tensor& plus(const Tensor& a, const Tensor& b, const Scalar& alpha, Tensor& out) {
    return torch::executor::aten::add_outf(context_, a, b, alpha, out);
  }
  template <typename CTYPE, ScalarType DTYPE>
  void doubles() {
    TensorFactory<DTYPE> tf;
    std::vector<CTYPE> data = {1, 2};
    Tensor out = tf.zeros({9, 9}, torch::executor::TensorShapeDynamism::DYNAMIC_BOUND);
    Tensor returned = plus(tf.make({2}, data), tf.make({2}, data), 1, out);
    EXPECT_TENSOR_EQ(out, returned);
    EXPECT_TENSOR_CLOSE(out, tf.make({2}, {2, 4}));
  }
};
"""


def block(tmp_path, body):
    source = f"""{FIXTURE} TEST_F(OpTest, Case) {{
      TensorFactory<ScalarType::Float> tf; TensorFactory<ScalarType::Int> ti;
      Tensor x = tf.ones({{2}}), out = tf.zeros({{2}});
      {body}
    }}"""
    return imported(tmp_path, "executorch", source)


def test_a_dtype_macro_gives_one_case_for_each_dtype(tmp_path):
    body = """
#define ENTRY(ctype, dtype) doubles<ctype, ScalarType::dtype>();
    ET_FORALL_FLOATHBF16_TYPES(ENTRY);
#undef ENTRY
    """
    cases = confirmed(block(tmp_path, body))
    assert {case.id.rpartition("/")[2]: case.source.tolerance for case in cases} == {
        "OpTest.Case-float32": Tolerance(rtol=1e-5, atol=1e-8),
        "OpTest.Case-float64": Tolerance(rtol=1e-5, atol=1e-8),
        "OpTest.Case-float16": Tolerance(rtol=1e-5, atol=1e-3),
        "OpTest.Case-bfloat16": Tolerance(rtol=1e-5, atol=1e-2),
    }
    assert {case.outputs[0].dims for case in cases} == {(2,)}


def test_a_data_check_ignores_the_shape(tmp_path):
    body = "aten::unsqueeze_copy_outf(context_, x, 0, out); EXPECT_TENSOR_DATA_EQ(out, x);"
    (case,) = confirmed(block(tmp_path, body))
    assert (case.op, case.outputs[0].dims) == ("Unsqueeze", (1, 2))


def test_a_list_of_outputs(tmp_path):
    body = """TensorListFactory<ScalarType::Float> lists;
      std::vector<Tensor> wanted = {tf.make({2}, {1, 2}), tf.make({1}, {3})};
      TensorList outs = lists.zeros_like(wanted);
      torch::executor::aten::split_copy_outf(context_, tf.make({3}, {1, 2, 3}), 2, 0, outs);
      EXPECT_TENSOR_LISTS_EQ(outs, wanted);"""
    (case,) = confirmed(block(tmp_path, body))
    assert [output.values.tolist() for output in case.outputs] == [[1, 2], [3]]


def test_a_refusal_that_onnx_calls_for(tmp_path):
    body = "ET_EXPECT_KERNEL_FAILURE(context_, plus(x, tf.ones({3}), 1, out));"
    (case,) = confirmed(block(tmp_path, body))
    assert case.expect_error


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("ET_EXPECT_KERNEL_FAILURE(context_, plus(x, x, 1, tf.ones({7})));", "does not call for"),
        ("ET_EXPECT_KERNEL_FAILURE(context_, plus(x, x, 1, ti.ones({2})));", "mixed dtypes"),
        ("EXPECT_TENSOR_EQ(plus(x, x, 2, out), tf.full({2}, 3));", "alpha"),
        ("EXPECT_TENSOR_EQ(plus(x, ti.ones({2}), 1, out), tf.full({2}, 2));", "mixed dtypes"),
        ("aten::mul_outf(context_, x, Scalar(1), out); EXPECT_TENSOR_EQ(out, x);", "a scalar"),
        ("EXPECT_TENSOR_EQ(plus(x, x, 1, out), out);", "none of the result"),
        ("x.mutable_data_ptr<float>()[0] = 0; EXPECT_TENSOR_EQ(plus(x, x, 1, out), x);", "mutable"),
    ],
)
def test_what_has_no_onnx_form_is_left(tmp_path, body, cause):
    assert cause in reason(block(tmp_path, body))
