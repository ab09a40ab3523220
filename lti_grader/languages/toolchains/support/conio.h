/* What beginners use of the console library of DOS and Windows. There is no screen to clear or colour. */
#pragma once
#pragma GCC system_header
#include <stdio.h>

/* A test gives each key on a line of its own. */
static __inline__ int getch(void) {
    int key = getchar();
    if (key == '\n') key = getchar();
    return key == '\n' || key == EOF ? '\r' : key;
}

static __inline__ int getche(void) { return getch(); }
static __inline__ int _getch(void) { return getch(); }
static __inline__ int _getche(void) { return getch(); }
static __inline__ int kbhit(void) { return 1; }
static __inline__ int _kbhit(void) { return 1; }
static __inline__ void clrscr(void) {}
