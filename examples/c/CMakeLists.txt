# cmake -B build && cmake --build build && cmake --install build --prefix app
# app/bin/classify app/share/classify/digits.plan < ../digits/samples.txt
cmake_minimum_required(VERSION 3.20)
project(classify C)

set(MODEL_OPTIONS "" CACHE STRING "More flags for tfc compile")
find_package(tfc REQUIRED)

add_executable(classify classify.c)
tfc_add_model(classify MODEL ../digits/digits.pb OPTIONS ${MODEL_OPTIONS})
tfc_install(classify)
