# cmake -B build && cmake --build build && cat *.pgm | build/detect
cmake_minimum_required(VERSION 3.20)
project(detect CXX)

find_package(tfc REQUIRED)

add_executable(detect detect.cpp)
tfc_add_model(detect MODEL detector.pb INPUTS frame=h,w DIMS h=8..480 w=8..640 EMBED)
