// Spectrograms.

#include <cmath>
#include <numbers>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/frontends/keras/layers/formulas.hpp"
#include "compiler/frontends/keras/layers/layer_table.hpp"
#include "compiler/frontends/keras/layers/windows.hpp"

namespace tfc::keras {
namespace {

/// TensorFlow's periodic window, in the middle of `frame` samples.
Expr tapering_window(LayerCall& call, Int frame) {
  const Int length = call.count("sequence_length", frame);
  require(length <= frame, "its sequence_length is over its fft_length");
  const double level = !call.has("window")                                    ? 1
                       : call.choice("window", {"hann", "hamming"}) == "hann" ? 0.5
                                                                              : 0.54;
  const auto period = static_cast<double>(length % 2 == 0 ? length : length - 1);
  std::vector<double> values(frame);
  for (const Int i : iota(length)) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(i) / period;
    values[(frame - length) / 2 + i] = length == 1 ? 1 : level - (1 - level) * std::cos(angle);
  }
  return constant(call.graph(), {DType::F32, {frame}}, values);
}

/// Triangles that are evenly spaced in mels, as [bins, bands].
Expr mel_filters(LayerCall& call, Int bins) {
  const auto mels = [](double hertz) { return 1127 * std::log1p(hertz / 700); };
  const Int bands = call.count("num_mel_bins");
  check_table_size(bins * bands);
  const double nyquist = call.real("sampling_rate") / 2;
  const double lowest = mels(call.real("min_freq"));
  const double spacing =
      (mels(call.real("max_freq", std::floor(nyquist))) - lowest) / static_cast<double>(bands + 1);
  std::vector<double> weights(bins * bands);
  for (Int bin = 1; bin < bins; ++bin) {
    const double hertz = nyquist * static_cast<double>(bin) / static_cast<double>(bins - 1);
    const double place = (mels(hertz) - lowest) / spacing;
    for (const Int band : iota(bands))
      weights[bin * bands + band] =
          std::max(0.0, 1 - std::abs(place - static_cast<double>(band + 1)));
  }
  return constant(call.graph(), {DType::F32, {bins, bands}}, weights);
}

/// Keras takes the loudest value of the whole batch for the top.
Expr in_decibels(LayerCall& call, Expr power) {
  const double least = call.real("min_power");
  const double reference = std::max(std::abs(call.real("ref_power")), least);
  const Expr level = apply(Function::Log, {maximum(power, least)}) * (10 / std::numbers::ln10) -
                     10 * std::log10(reference);
  return maximum(level, reduce(level, Reduction::Max, iota(level.rank())) - call.real("top_db"));
}

Exprs lower_mel_spectrogram(LayerCall& call) {
  Graph& graph = call.graph();
  const Expr x = cast(call.float_input(), DType::F32);
  const Int frame = call.count("fft_length");
  const Int stride = call.count("sequence_stride");
  check_table_size(frame);
  Pad margins{.mode = PadMode::Reflect, .before = Dims(x.rank()), .after = Dims(x.rank())};
  margins.before.back() = margins.after.back() = frame / 2;
  const Expr padded = pad(x, margins);
  const Dim frames = (padded.shape().back() - frame) / stride + 1;
  const Expr places = counting(graph, frames, 1) * stride + counting(graph, frame);
  const Expr tapered = gather(padded, places, x.rank() - 1) * tapering_window(call, frame);
  const Expr spectrum = call.op("RFFT", {tapered, integers(graph, {frame}, DType::I32)});
  const Expr power = binary(Function::Pow, call.op("ComplexAbs", {spectrum}), call.real("mag_exp"));
  const Expr bands = times_matrix(power, mel_filters(call, frame / 2 + 1));
  const Expr y = call.flag("power_to_db") ? in_decibels(call, bands) : bands;
  return {cast(swapped(y, -1, -2), call.float_dtype())};
}

/// The parts are [signals, time, frequencies].
Expr spectrum_in_mode(const std::string& mode, Expr real, Expr imaginary) {
  constexpr double kEpsilon = 1e-7;
  if (mode == "angle") return binary(Function::Atan2, imaginary, real);
  if (mode == "stft") return concat({real, imaginary}, 2);
  const Expr power = real * real + imaginary * imaginary;
  if (mode == "psd")
    return power + pad_along(slice_along(power, 2, 1, power.shape()[2] - 2), 2, 1, 1);
  const Expr magnitude = apply(Function::Sqrt, {maximum(power, kEpsilon)});
  return mode == "log" ? apply(Function::Log, {maximum(magnitude, kEpsilon)}) : magnitude;
}

/// Its transform is a convolution, whose kernels are weights.
Exprs lower_stft_spectrogram(LayerCall& call) {
  const ChannelOrder order(call);
  const Expr x = swapped(order.in(call.float_input(3)), 1, 2);
  const Dims shape = dims_of(x, 0);
  const Int frame = call.count("frame_length");
  const Sliding sliding{.sizes = {frame},
                        .strides = {call.count("frame_step", std::max<Int>(frame / 2, 1))},
                        .dilations = {1},
                        .padding = call.choice("padding", {"valid", "same"})};
  const auto part = [&] {
    return sliding.convolved(reshape(x, {shape[0] * shape[1], shape[2], 1}),
                             call.weight({frame, 1, kAnyExtent}));
  };
  const std::string mode =
      call.choice("mode", {"log", "magnitude", "psd", "real", "imag", "angle", "stft"});
  Expr y = part();
  if (mode != "real" && mode != "imag") y = spectrum_in_mode(mode, y, part());
  y = reshape(y, joined({shape[0], shape[1]}, dims_of(y, 1)));
  if (call.flag("expand_dims")) return {order.is_first() ? y : moved_axis(y, 1, -1)};
  y = swapped(y, 1, 2);
  return {order.out(reshape(y, joined(dims_of(y, 0, 2), {product(dims_of(y, 2))})))};
}

}  // namespace

LayerFamily audio_layers() {
  return {
      .title = "Audio",
      .rows = {{.names = "MelSpectrogram",
                .lower = lower_mel_spectrogram,
                .ignored = "min_power ref_power top_db"},
               {.names = "STFTSpectrogram",
                .lower = lower_stft_spectrogram,
                .weights =
                    [](const Layer& layer) {
                      const std::string mode = string_member(layer.config, "mode");
                      return WeightCounts{.trainable = mode == "real" || mode == "imag" ? 1 : 2};
                    },
                .ignored = "fft_length window periodic scaling"}}};
}

}  // namespace tfc::keras
