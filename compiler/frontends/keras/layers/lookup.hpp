// What StringLookup, IntegerLookup and TextVectorization have in common: tokens and their indices.
#pragma once

#include "compiler/frontends/keras/layers/encoding.hpp"
#include "compiler/frontends/keras/layers/vocabulary.hpp"

namespace tfc::keras {

/// The bucket of each string, or of each integer's decimal digits, by the layer's `salt`.
Expr hashed(LayerCall& call, Expr values, Int buckets);

class Lookup {
 public:
  struct Options {
    /// Of the tokens: string or int64.
    DType dtype = DType::String;
    /// Null if there is none.
    Json mask_token;
    Json unknown_token;
    /// How many indices the values that are not in the vocabulary share.
    Int unknown_bins = 1;
  };

  Lookup(LayerCall& call, Options options);

  /// In a mode that counts, the mask's index is the depth.
  Expr indices_of(Expr values) const;
  Expr tokens_at(Expr indices) const;
  const EncodingOptions& encoding() const { return encoding_; }

 private:
  Expr scalar_of(const Json& token) const;
  Expr idf_weights() const;

  LayerCall* call_;
  Options options_;
  Vocabulary vocabulary_;
  EncodingOptions encoding_;
};

}  // namespace tfc::keras
