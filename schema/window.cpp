#include "schema/window.hpp"

#include "schema/ops_generated.h"

namespace flatbuffers {

tfc::schema::StoredWindowAxis Pack(const tfc::WindowAxis& axis) {
  return {axis.input, axis.size, axis.stride, axis.dilation, axis.pad_before, axis.pad_after};
}

tfc::WindowAxis UnPack(const tfc::schema::StoredWindowAxis& stored) {
  return {.input = stored.input(),
          .size = stored.size(),
          .stride = stored.stride(),
          .dilation = stored.dilation(),
          .pad_before = stored.pad_before(),
          .pad_after = stored.pad_after()};
}

}  // namespace flatbuffers
