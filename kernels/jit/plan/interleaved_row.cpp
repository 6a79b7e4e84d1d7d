#include "kernels/jit/plan/interleaved_row.hpp"

#include <utility>

namespace tfc::jit {

InterleavedRow::InterleavedRow(const RowGeometry& row, Int width) {
  const Int taps = std::ssize(row.taps);
  const Int dilation = row.taps[1].source - row.taps[0].source;
  // An output reads only pixels of one remainder by the dilation. A place counts those.
  using Place = std::pair<Int, Int>;
  Map<Place, Int> sources;
  Map<Place, Vector<QuadProduct>> products;
  for (Int pixel = 0; pixel < width; ++pixel) {
    const Int start = pixel * row.stride;
    const Int remainder = start % dilation;
    const Int first = start / dilation;
    const Int shift = first % 2;
    for (Int tap = 0; tap < taps; ++tap)
      sources[{remainder, first + tap}] = start + row.taps[tap].source;
    quads_of_taps[shift] = ceil_div(taps + shift, kTapsPerQuad);
    for (Int quad = 0; quad < quads_of_taps[shift]; ++quad) {
      products[{remainder, first - shift + quad * kTapsPerQuad}].push_back(
          {.pixel = pixel, .taps = quad, .rotation = shift});
    }
  }
  std::optional<Place> last;
  for (auto& [place, its_products] : products) {
    const auto [remainder, first] = place;
    Quad& quad = quads.emplace_back();
    quad.continues = std::exchange(last, place) == Place(remainder, first - 2);
    quad.products = std::move(its_products);
    for (Int i = 0; i < kTapsPerQuad; ++i) {
      if (const auto source = sources.find({remainder, first + i}); source != sources.end())
        quad.pairs[i / 2][i % 2] = source->second;
    }
  }
}

}  // namespace tfc::jit
