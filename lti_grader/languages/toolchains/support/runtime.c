/* Linked into every C and C++ program. marking/compiled/protocol.py says what it reads and writes.
 *
 * A student's function may have the name of any in the C library, and would then stand in for it here.
 * So those with everyday names, such as read and write, are reached as system calls.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <signal.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define WEAK __attribute__((weak))
#define READING "\ufdd0\ufdd1"
#define TYPED_START "\ufdd2"
#define TYPED_END "\ufdd3"
#define RECORD_START "\ufdd6"
#define RECORD_END "\ufdd7"
#define MOST_FRAMES 40

WEAK int __real_main(int, char **, char **);
WEAK void lti_call(int);
WEAK unsigned __real__ZNSt13random_device9_M_getvalEv(void *);
WEAK char **__cxa_current_exception_type(void);
WEAK char *__cxa_demangle(const char *, char *, size_t *, int *);
int __real_fflush(FILE *);
FILE *__real_freopen(const char *, const char *, FILE *);
void __real_srand(unsigned);
extern char __executable_start, __etext;

static int screen, marks_left = 2000, is_redirected, has_value;
static const char *trial, *seed, *call, *no_status;
static FILE *keyboard;
static char *stack_top;
static struct place { const char *file; unsigned line; } *bad_index;

static size_t length_of(const char *text) {
    size_t length = 0;
    while (text[length]) length++;
    return length;
}

static void send_bytes(const char *bytes, size_t size) {
    for (long sent; size && (sent = syscall(SYS_write, screen, bytes, size)) > 0; size -= sent) bytes += sent;
}

static void say(const char *text) { send_bytes(text, length_of(text)); }

static void say_after_output(const char *text) {
    __real_fflush(stdout);
    say(text);
}

/* Input */

static int is_blank(char c) { return c == ' ' || c == '\t'; }

/* Gives a test's input a word at a time, so that each prompt is followed by a read, and a trial's by lines. */
static ssize_t type_in(char *buffer, size_t size, int by_words) {
    int in_pieces = !is_redirected && (trial || marks_left > 0);
    long got = syscall(SYS_read, 0, buffer, in_pieces && size > 1024 ? 1024 : size), end = 0;
    if (!in_pieces || got < 0 || !size) return got;
    if (!got && trial && *trial == 'o') {
        say_after_output(RECORD_START "waiting" RECORD_END);
        _exit(0);
    }
    while (end < got && buffer[end++] != '\n')
        if (by_words && !trial && end < got && is_blank(buffer[end - 1]) && buffer[end] > ' ') break;
    syscall(SYS_lseek, 0, end - got, SEEK_CUR);
    if (trial) {
        say_after_output(TYPED_START);
        send_bytes(buffer, end);
        say(TYPED_END);
    } else {
        marks_left--;
        say_after_output(READING);
    }
    return end;
}

static ssize_t read_keyboard(void *cookie, char *buffer, size_t size) { return type_in(buffer, size, 1); }

static int seek_keyboard(void *cookie, off64_t *offset, int whence) {
    return (*offset = syscall(SYS_lseek, 0, *offset, whence)) < 0 ? -1 : 0;
}

/* cin comes here after sync_with_stdio(false). A program's own call may count on getting everything. */
WEAK ssize_t read(int descriptor, void *buffer, size_t size) {
    char *caller = __builtin_return_address(0);
    int is_own = caller >= &__executable_start && caller < &__etext;
    if (descriptor || (is_own && !trial)) return syscall(SYS_read, descriptor, buffer, size);
    return type_in(buffer, size, !is_own);
}

/* On Windows, fflush(stdin) drops the line end that scanf left behind. */
int __wrap_fflush(FILE *stream) {
    if (!stream || stream != keyboard) return __real_fflush(stream);
    char *next = stream->_IO_read_ptr;
    while (next < stream->_IO_read_end && is_blank(*next)) next++;
    if (next < stream->_IO_read_end && *next == '\n') stream->_IO_read_ptr = next + 1;
    return 0;
}

FILE *__wrap_freopen(const char *name, const char *mode, FILE *stream) {
    if (stream != keyboard) return __real_freopen(name, mode, stream);
    if (!name) return stream;
    long file = syscall(SYS_openat, AT_FDCWD, name, O_RDONLY);
    if (file < 0) return NULL;
    syscall(SYS_dup3, file, 0, 0);
    is_redirected = 1;
    __fpurge(stream);
    clearerr(stream);
    return stream;
}

/* Chance */

void __wrap_srand(unsigned given) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int is_the_time = (unsigned) now.tv_sec - given < 60;
    __real_srand(seed && is_the_time ? strtoul(seed, NULL, 10) : given);
}

/* std::random_device's source. */
unsigned __wrap__ZNSt13random_device9_M_getvalEv(void *device) {
    static unsigned long long draws;
    if (!seed) return __real__ZNSt13random_device9_M_getvalEv(device);
    unsigned long long mixed = (strtoul(seed, NULL, 10) + (++draws << 32)) * 0x9e3779b97f4a7c15ULL;
    return ((mixed ^ mixed >> 31) * 0xbf58476d1ce4e5b9ULL) >> 32;
}

/* Crashes */

void __ubsan_handle_out_of_bounds(struct place *place, void *index) {
    if (!bad_index) bad_index = place;
}

static void say_cause(int number, char *address, int last_error) {
    struct rlimit stack;
    getrlimit(RLIMIT_STACK, &stack);
    size_t depth = stack_top - address;
    char **thrown = number == SIGABRT && __cxa_current_exception_type ? __cxa_current_exception_type() : NULL;
    if (thrown) {
        char *name = __cxa_demangle ? __cxa_demangle(thrown[1], NULL, NULL, NULL) : NULL;
        for (char *at = name; at && *at; at++)
            if (*at == ':' || *at == ' ') name = at + 1;
        say(name ? name : "bad_alloc");
        say(last_error == ENOMEM ? " MemoryError exception" : " exception");
    } else if (number == SIGFPE) say("ArithmeticError");
    else if (last_error == ENOMEM) say("MemoryError");
    else if (bad_index) say("IndexOutOfBounds");
    else if (number == SIGABRT) say("Aborted");
    else if (number == SIGILL) say("IllegalInstruction");
    else if (depth > stack.rlim_cur - (1 << 20) && depth < stack.rlim_cur + (1UL << 32)) say("StackOverflow");
    else say("SegmentationFault");
}

/* Names the cause, then becomes addr2line, which ends the record with the lines that led to it. */
static void crashed(int number, siginfo_t *details, void *context) {
    static char texts[MOST_FRAMES + 1][1024], *words[MOST_FRAMES + 4] = {"addr2line", "-e", ".lti/program"};
    void *frames[MOST_FRAMES];
    int last_error = errno;
    say(RECORD_START "error\n");
    say_cause(number, details->si_addr, last_error);
    say("\n\n");
    if (bad_index && number != SIGFPE) {
        snprintf(texts[MOST_FRAMES], sizeof *texts, "%s:%u\n", bad_index->file, bad_index->line);
        say(texts[MOST_FRAMES]);
    }
    /* The first two frames are this handler's. The rest, but for the third, are where calls return to. */
    int count = backtrace(frames, MOST_FRAMES);
    for (int at = 2; at < count; at++)
        snprintf(words[at + 1] = texts[at], sizeof *texts, "%p", (char *) frames[at] - (at > 2));
    syscall(SYS_dup3, screen, 1, 0);
    if (count > 2) execvp(words[0], words);
    _exit(128 + number);
}

/* Calls */

/* The library's function, though the student has one of its name. The maths library leads on to the rest. */
void *lti_library(const char *name) { return dlsym(dlopen(LIBM_SO, RTLD_LAZY), name); }

/* values.h chooses among these. */

void lti_value_start(void) {
    has_value = 1;
    say_after_output(RECORD_START "value\n");
}

void lti_value_end(void) { say(RECORD_END); }

void lti_show_word(const char *word) { say(word); }

void lti_show_signed(long long number) { dprintf(screen, "%lld", number); }

void lti_show_unsigned(unsigned long long number) { dprintf(screen, "%llu", number); }

static void show_real(double number, int is_float) {
    char text[40];
    int is_whole = 1;
    for (int digits = is_float ? 6 : 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, number);
        if (is_float ? strtof(text, NULL) == (float) number : strtod(text, NULL) == number) break;
    }
    for (char *at = text; *at; at++) is_whole &= *at == '-' || (*at >= '0' && *at <= '9');
    say(number != number ? "nan" : text);
    say(is_whole ? ".0" : "");
}

void lti_show_double(double number) { show_real(number, 0); }

void lti_show_float(float number) { show_real(number, 1); }

void lti_show_bytes(const char *text, unsigned long size) {
    size_t plain = 0;
    say("\"");
    for (size_t at = 0; at < size; at++) {
        unsigned char c = text[at];
        if (c >= ' ' && c != '"' && c != '\\') continue;
        send_bytes(text + plain, at - plain);
        plain = at + 1;
        dprintf(screen, c == '\n' ? "\\n" : c == '\t' ? "\\t" : c < ' ' ? "\\x%02x" : "\\%c", c);
    }
    send_bytes(text + plain, size - plain);
    say("\"");
}

void lti_show_char(char c) { lti_show_bytes(&c, 1); }

void lti_show_text(const char *text) { text ? lti_show_bytes(text, length_of(text)) : say("null"); }

void lti_show_pointer(const void *pointer) { pointer ? (void) dprintf(screen, "<pointer at %p>", pointer) : say("null"); }

/* Starting */

static const char *setting(char **environment, const char *prefix) {
    for (; *environment; environment++) {
        size_t at = 0;
        while (prefix[at] && prefix[at] == (*environment)[at]) at++;
        if (!prefix[at]) return *environment + at;
    }
    return NULL;
}

static void prepare(int count, char **arguments, char **environment) {
    static char spare_stack[1 << 17];
    static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    trial = setting(environment, "LTI_TRIAL=");
    seed = setting(environment, "LTI_SEED=");
    call = setting(environment, "LTI_CALL=");
    no_status = setting(environment, "LTI_NO_STATUS=");
    stack_top = (char *) arguments;
    screen = syscall(SYS_fcntl, 1, F_DUPFD, 100);
    if (trial) {
        syscall(SYS_dup3, 1, 2, 0);
        setvbuf(stdout, NULL, _IONBF, 0);
    }
    if (!setting(environment, "LTI_PLAIN_INPUT=")) {
        stdin = keyboard = fopencookie(NULL, "r", (cookie_io_functions_t){read_keyboard, NULL, seek_keyboard});
        keyboard->_fileno = 0;
    }
    sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
    struct sigaction action = {.sa_sigaction = crashed, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND};
    for (size_t at = 0; at < sizeof signals / sizeof *signals; at++) sigaction(signals[at], &action, NULL);
}

/* Before the C++ library ties cin to stdin. */
__attribute__((section(".preinit_array"), used)) static void (*first)(int, char **, char **) = prepare;

int __wrap_main(int count, char **arguments, char **environment) {
    if (call) {
        say_after_output(RECORD_START "imported" RECORD_END);
        lti_call(strtoul(call, NULL, 10));
        if (!has_value) say_after_output(RECORD_START "value\nNone" RECORD_END);
        return 0;
    }
    if (!__real_main) {
        say(RECORD_START "error\nNoMain\n\n" RECORD_END);
        return 1;
    }
    int status = __real_main(count, arguments, environment);
    return no_status ? 0 : status;
}
