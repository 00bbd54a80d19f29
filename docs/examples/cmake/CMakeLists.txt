# With litefit installed: cmake -S . -B build -DMODEL=model.tflite && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(litefit_example C CXX)

find_package(litefit REQUIRED)

# A build step, which fails unless the whole model ends on the GPU.
litefit_rewrite(OUTPUT gpu.tflite MODEL ${MODEL} FLAGS --target mldrift --require-full-gpu)
add_custom_target(models ALL DEPENDS gpu.tflite)

# A program of one's own that calls a server.
add_executable(fit fit.cc)
target_link_libraries(fit PRIVATE litefit::client)
