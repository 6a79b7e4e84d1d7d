// What most sources include. tidy.py precompiles it, to compile them one by one.
#pragma once

#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <map>
#include <numeric>
#include <ranges>
#include <set>
#include <unordered_map>

#include "schema/ops.hpp"
#include "schema/plan_file.hpp"
#include "support/failure.hpp"
