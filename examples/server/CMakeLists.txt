# cmake -B build && cmake --build build && build/server build/server.models/*.plan < ../digits/samples.txt
cmake_minimum_required(VERSION 3.20)
project(server CXX)

find_package(tfc REQUIRED)
find_package(Threads REQUIRED)

add_executable(server server.cpp)
target_link_libraries(server PRIVATE Threads::Threads)
tfc_add_model(server MODEL ../digits/digits.pb THREADS 1)
# It stands for a retrained model: another plan with the same inputs and outputs.
tfc_add_model(server MODEL ../digits/digits.pb THREADS 1 NAME simple OPTIONS -O0)
