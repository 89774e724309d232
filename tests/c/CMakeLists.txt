# A user's project: it knows the package only through find_package.
cmake_minimum_required(VERSION 4.4)
project(consumer C CXX)
find_package(rimeid ${REQUIRED_VERSION} REQUIRED)

set(CMAKE_C_STANDARD 23)
add_compile_options(-Wall -Wextra -Werror -fsanitize=address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=address,undefined)

add_executable(api_cpp api.cpp check.c)
target_link_libraries(api_cpp rimeid::rimeid)

add_executable(driver_static driver.c)
target_link_libraries(driver_static rimeid::static)
