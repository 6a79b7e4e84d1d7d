#include "schema/layout.hpp"

#include <gtest/gtest.h>

#include <numeric>

#include "kernels/weights/packing.hpp"

namespace tfc {
namespace {

TEST(Layout, BlockedOffsetsAreOneDnns) {
  const Shape shape = {2, 3, 5, 20};
  const Layout layout = channel_blocked_layout(shape, 16);
  EXPECT_EQ(layout_name(shape, layout), "nChw16c");
  EXPECT_EQ(span_of(shape, layout), 2 * 2 * 3 * 5 * 16);
  EXPECT_EQ(layout.offset(3, 17), 3 * 5 * 16 + 1);
  EXPECT_EQ(layout.offset(1, 2), 2 * 5 * 16);
}

TEST(Layout, AReshapeIsAViewOnlyWhereStridesAllow) {
  const Layout channels_first = dense_layout({2, 3, 5, 4}, {0, 3, 1, 2});
  EXPECT_EQ(reshaped_layout(channels_first, {2, 3, 5, 4}, {2, 15, 4}),
            dense_layout({2, 15, 4}, {0, 2, 1}));
  EXPECT_FALSE(reshaped_layout(channels_first, {2, 3, 5, 4}, {2, 60}));
  EXPECT_FALSE(
      reshaped_layout(channel_blocked_layout({1, 2, 2, 32}, 8), {1, 2, 2, 32}, {1, 2, 2, 2, 16}));
}

TEST(Layout, ASliceOfBlocksOwnsWholeBlocks) {
  const Shape whole = {1, 2, 2, 20};
  const auto slice = [&](Int start, Int count) {
    return sliced_layout(channel_blocked_layout(whole, 8), whole, {0, 0, 0, start}, {1, 1, 1, 1},
                         {1, 2, 2, count});
  };
  EXPECT_EQ(slice(8, 12).value().offset, 2 * 2 * 8);
  EXPECT_FALSE(slice(4, 8));
  EXPECT_FALSE(slice(8, 10));
}

TEST(Layout, ATransformedWeightCanBeRecovered) {
  const Type type{DType::F32, {2, 5}};
  std::array<float, 10> plain{};
  std::ranges::iota(plain, 1);
  Layout packed = dense_layout({3, 5}, {1, 0}, {{.dim = 1, .size = 4}});
  packed.transforms = {{.dim = 0, .rows = 3, .matrix = {1, 0, 0.5, 0.5, 0, 1}}};
  const Buffer stored(span_of(type.shape, packed) * 4);
  repack(type, std::as_bytes(std::span(plain)).data(), plain_layout(type.shape), packed,
         stored.bytes());
  EXPECT_EQ(stored.as<float>()[packed.offset(0, 1) + packed.offset(1, 4)], 7.5F);

  const Buffer recovered(type.bytes());
  repack(type, stored.data(), packed, plain_layout(type.shape), recovered.bytes());
  for (std::size_t i = 0; i < plain.size(); ++i)
    EXPECT_NEAR(recovered.as<float>()[i], plain[i], 1e-5);
}

}  // namespace
}  // namespace tfc
