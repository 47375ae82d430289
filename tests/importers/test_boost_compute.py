from imported_sources import confirmed, imported

from opconform.model.case import Tolerance

SOURCE = """
namespace blas = boost::compute::blas;
BOOST_AUTO_TEST_CASE(twice)
{
    float a[] = {1, 2, 99, 3, 4, 99}, x[] = {5, 6}, y[2];
    boost::compute::device_ptr<float> A = boost::compute::malloc<float>(6, context);
    boost::compute::device_ptr<float> X = boost::compute::malloc<float>(2, context);
    boost::compute::device_ptr<float> Y = boost::compute::malloc<float>(8, context);
    boost::compute::copy(a, a + 6, A, queue);
    boost::compute::copy(x, x + 2, X, queue);

    blas::gemv(blas::row_major, blas::no_transpose, 2, 2, 1.f, A, 3, X, 1, 0.f, Y, 1, queue);
    boost::compute::copy(Y, Y + 2, y, queue);
    BOOST_CHECK_CLOSE(y[0], 17.f, 1e-2);
    BOOST_CHECK_CLOSE(y[1], 39.f, 1e-2);

    blas::gemm(blas::row_major, blas::no_transpose, blas::no_transpose, 2, 1, 2,
               2.f, A, 3, X, 1, -1.f, Y, 1, queue);
    boost::compute::copy(Y, Y + 2, y, queue);
    BOOST_CHECK_EQUAL(y[0], 17.f);
    BOOST_CHECK_EQUAL(y[1], 39.f);
}
BOOST_AUTO_TEST_SUITE_END()
"""


def test_blas_calls_that_share_their_buffers(tmp_path):
    gemv, gemm = confirmed(imported(tmp_path, "boost-compute", SOURCE))
    assert [tensor.values.tolist() for tensor in gemv.inputs] == [[[1, 2], [3, 4]], [[5], [6]]]
    assert gemv.source.tolerance == Tolerance(rtol=1e-4)  # the test's is in percent
    assert gemm.attrs == {"alpha": 2.0, "beta": -1.0}
    assert gemm.inputs[2].values.tolist() == [[17], [39]]
    assert gemm.source.tolerance == Tolerance(exact=True)
