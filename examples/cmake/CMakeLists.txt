# cmake -B build && cmake --build build && build/classify < ../digits/samples.txt
cmake_minimum_required(VERSION 3.20)
project(classify CXX)

find_package(tfc REQUIRED)

add_executable(classify classify.cpp)
tfc_add_model(classify MODEL ../digits/digits.pb INPUTS image=1x8x8x1 EMBED)
tfc_install(classify)
