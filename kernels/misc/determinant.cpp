#include "kernels/misc/determinant.h"

#include <Eigen/LU>

#include "kernels/base/cast.h"
#include "kernels/tensor/error.h"

namespace opscope::kernels {

Tensor determinant(const Tensor& x) {
    if (x.rank() < 2 || x.shape().back() != x.shape()[x.rank() - 2])
        fail("the input is {}, but must have shape [..., M, M]", describe(x));
    const Index matrixSize = x.shape().back();
    const Shape batchShape = x.shape().takeFront(x.rank() - 2);
    const std::vector<double> elements = toDoubles(x);
    std::vector<double> results(batchShape.getElementCount());
    for (Index index = 0; index < std::ssize(results); ++index)
        results[index] = Eigen::MatrixXd::Map(elements.data() + index * matrixSize * matrixSize, matrixSize, matrixSize)
                             .determinant();
    return fromDoubles(x.type(), batchShape, results);
}

}  // namespace opscope::kernels
