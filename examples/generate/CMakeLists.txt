# cmake -B build && cmake --build build && build/generate "The keeper"
cmake_minimum_required(VERSION 3.20)
project(generate CXX)

find_package(tfc REQUIRED)

add_executable(generate generate.cpp)
tfc_add_model(generate MODEL story WEIGHTS int8 BOUNDS 256 EMBED
              OPTIONS --entry prefill --input tokens=1..64 --entry decode)
