// The kernels that run a step as one oneDNN primitive.
#pragma once

#include "kernels/contract/kernel.hpp"

namespace tfc::onednn {

extern const Kernel kConvolution;
extern const Kernel kInputGradient;
extern const Kernel kFilterGradient;
extern const Kernel kMatMul;
extern const Kernel kPool;
extern const Kernel kPoolGradient;
extern const Kernel kSoftmax;
extern const Kernel kLrn;
extern const Kernel kNormalize;
extern const Kernel kElementwise;
extern const Kernel kReduce;

}  // namespace tfc::onednn
