# The program of ../cmake, built on x86 for a Raspberry Pi. RUNTIME is the unpacked archive for AArch64.
#
#   cmake -B build -DCMAKE_TOOLCHAIN_FILE=toolchain.cmake -Dtfc_DIR=$RUNTIME/lib/cmake/tfc
#   cmake --build build && ctest --test-dir build
#   cmake --install build --prefix for-the-board
cmake_minimum_required(VERSION 3.20)
project(classify CXX)

find_package(tfc REQUIRED)

add_executable(classify ../cmake/classify.cpp)
tfc_add_model(classify MODEL ../digits/digits.pb INPUTS image=1x8x8x1 EMBED)
tfc_install(classify)

enable_testing()
add_test(NAME digits
  COMMAND sh -c [["$@" < samples.txt]] sh ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:classify>
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/../digits")
set_tests_properties(digits PROPERTIES PASS_REGULAR_EXPRESSION "label 7, predicted 7")
