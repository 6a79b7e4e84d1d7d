// What most sources include, compiled once per target.  Only the builds of ./dev use it.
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
