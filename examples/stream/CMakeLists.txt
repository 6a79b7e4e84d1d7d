# cmake -B build && cmake --build build && build/denoise noisy.wav clean.wav
cmake_minimum_required(VERSION 3.20)
project(denoise CXX)

find_package(tfc REQUIRED)

add_executable(denoise denoise.cpp)
tfc_add_model(denoise MODEL gate.pb INPUTS sound=256 STREAMS sound=0 THREADS 1 EMBED)
