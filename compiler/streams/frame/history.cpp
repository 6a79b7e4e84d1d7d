#include "compiler/streams/frame/history.hpp"

#include <numeric>

#include "compiler/contract/limits.hpp"
#include "compiler/streams/frame/byte_codes.hpp"
#include "support/checksum.hpp"

namespace tfc::streams {
namespace {

Expr recall_by_shifting(FrameGraph& frame, const NewItems& fresh, Expr initial,
                        const Reading& reading) {
  const TimeAxis time = fresh.time;
  const Dim kept = item_count(initial, time);
  const Dim added = item_count(fresh.items, time);
  const Expr old = frame.add_variable("history", initial);
  const Expr all = joined_items({old, fresh.items}, time);
  frame.assign(old, is_at_most(kept, added) ? items_of(fresh.items, time, added - kept, kept)
                                            : items_of(all, time, added, kept));
  const bool reads_only_old = is_at_most(reading.start + reading.count, 0);
  return items_of(reads_only_old ? old : all, time, kept + reading.start, reading.count);
}

/// The items in a row of a ring: as many as are always written and read together.
Int row_items_for(const NewItems& fresh, const Reading& reading) {
  const Dim added = item_count(fresh.items, fresh.time);
  Int items = added.as_fixed().value_or(fresh.rate);
  for (const Dim size : {reading.start, reading.count})
    items = std::gcd(
        items, size.as_fixed().or_else([&] { return (size - added).as_fixed(); }).value_or(1));
  return reading.skip == 0 ? items : std::gcd(items, std::gcd(reading.run, reading.skip));
}

Expr recall_from_ring(FrameGraph& frame, const NewItems& fresh, Expr initial,
                      const Reading& reading) {
  const TimeAxis time = fresh.time;
  const Int row = row_items_for(fresh, reading);
  const Dim added = item_count(fresh.items, time);
  const Expr new_items = time_first(fresh.items, time);
  const Dims item = {new_items.shape()[1], new_items.shape()[2]};
  const auto as_rows = [&](Expr items) {
    return reshape_unchecked(items, {items.shape()[0] / row, row * product(item)});
  };
  // The first frame goes to the first rows, so what came before it lies in the last ones.
  const Expr ring = frame.add_variable(
      "ring", as_rows(time_first(
                  joined_items({zero_items(initial, time, added.most()), initial}, time), time)));
  const Int rows = ring.shape()[0].fixed();

  const Expr cursor =
      cast(binary(Function::FloorMod, frame.elapsed() * fresh.rate / row, rows), DType::I32);
  const auto places = [&](const Reading& part) {
    Ints offsets;
    for (Int read = 0; read < part.count.most(); read += row)
      offsets.push_back((part.start.least() + read + read / part.run * part.skip) / row);
    // With this, one subtraction brings each place back into the ring.
    for (Int& offset : offsets) offset -= floor_div(offset, rows) * rows;
    Expr place = first_numbers(frame.graph(), offsets, part.count / row) + cursor;
    if (!part.start.varies()) return select(less(place, rows), place, place - rows);
    place = place + (part.start - part.start.least()) / row;
    return binary(Function::FloorMod, place, rows);
  };
  const Expr written = make(Scatter{.update = Update::Replace},
                            {ring, places({.start = 0, .count = added}), as_rows(new_items)});
  frame.assign(ring, written);
  const Expr read = make(Gather{}, {written, places(reading)});
  return time_back(reshape_unchecked(read, {reading.count, item[0], item[1]}), fresh.items.shape(),
                   time);
}

}  // namespace

bool pays_as_ring(const NewItems& fresh, const Reading& reading) {
  // A ring's steps, and each row that they copy, take about as long as a copy of so many bytes.
  constexpr Int kBytesOfSteps = 8192;
  constexpr Int kBytesOfRow = 256;
  const Int added = item_count(fresh.items, fresh.time).most();
  const Int item_bytes = fresh.items.type().bytes().most() / added;
  // A shift copies the old items twice. A ring copies the new ones twice, since it can be undone.
  const Int shifted = 2 * -reading.start.least();
  const Int copied = 2 * added + reading.count.most();
  return shifted * item_bytes >
         copied * item_bytes + copied / row_items_for(fresh, reading) * kBytesOfRow + kBytesOfSteps;
}

Expr recall(FrameGraph& frame, const NewItems& fresh, const Reading& reading) {
  const Int kept = -reading.start.least();
  if (kept <= 0) return items_of(fresh.items, fresh.time, reading.start, reading.count);
  check_limit(kept, kMaxStreamItems, "items in a stream's history");
  frame.note_span(kept, fresh.rate);
  const Expr initial = fresh.before(kept);
  const std::uint64_t first_values = checksum(initial.value().bytes());
  const Ints key = {
      fresh.items.id(),     fresh.time.axis, fresh.time.sequences, reading.start.hash(),
      reading.count.hash(), reading.run,     reading.skip,         static_cast<Int>(first_values)};
  if (const auto known = frame.recalled().find(key); known != frame.recalled().end())
    return known->second;
  return frame.recalled()[key] = moved({fresh.items, initial}, [&](const Exprs& parts) {
           const NewItems stored{.items = parts[0], .time = fresh.time, .rate = fresh.rate};
           const bool is_ring = reading.skip > 0 || pays_as_ring(stored, reading);
           return (is_ring ? recall_from_ring : recall_by_shifting)(frame, stored, parts[1],
                                                                    reading);
         });
}

}  // namespace tfc::streams
