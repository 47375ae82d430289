#include <math.h>
#include <stddef.h>

/* x and y hold `rows` rows of `length` values each. */
void softmax(const float *x, float *y, size_t rows, size_t length) {
    for (size_t row = 0; row < rows; row++, x += length, y += length) {
        float greatest = -INFINITY, total = 0;
        for (size_t i = 0; i < length; i++) greatest = fmaxf(greatest, x[i]);
        for (size_t i = 0; i < length; i++) total += y[i] = expf(x[i] - greatest);
        for (size_t i = 0; i < length; i++) y[i] /= total;
    }
}
