/* What beginners use of Windows in a console program. None of it changes what a program prints. */
#pragma once
#pragma GCC system_header
#include <stdlib.h>

#define CP_UTF8 65001
#define STD_OUTPUT_HANDLE (-11)

typedef void *HANDLE;

static __inline__ void Sleep(unsigned long milliseconds) {}
static __inline__ HANDLE GetStdHandle(int which) { return 0; }
static __inline__ int SetConsoleCP(unsigned page) { return 1; }
static __inline__ int SetConsoleOutputCP(unsigned page) { return 1; }
static __inline__ int SetConsoleTextAttribute(HANDLE console, int colours) { return 1; }
