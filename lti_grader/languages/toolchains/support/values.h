/* LTI_SHOW reports the value of a test's call, written as a literal. */
#pragma GCC system_header

#ifdef __cplusplus
extern "C" {
#endif
void lti_value_start(void);
void lti_value_end(void);
void lti_show_word(const char *);
void lti_show_signed(long long);
void lti_show_unsigned(unsigned long long);
void lti_show_double(double);
void lti_show_float(float);
void lti_show_char(char);
void lti_show_text(const char *);
void lti_show_bytes(const char *, unsigned long);
void lti_show_pointer(const void *);

#ifndef __cplusplus

/* LTI_SHOW is used where a student's `#define int long long` may hold, so it names no type by a keyword. */
typedef char lti_char;
typedef signed char lti_signed_char;
typedef unsigned char lti_unsigned_char;
typedef short lti_short;
typedef unsigned short lti_unsigned_short;

/* An expression of type void gives one of these. */
typedef struct { char unused; } lti_nothing;
static const lti_nothing lti_no_value;
static void lti_show_nothing(lti_nothing unused) { lti_show_word("None"); }

#define LTI_SHOW(expression) __extension__ ({ \
    __auto_type lti_value = __builtin_choose_expr( \
        __builtin_types_compatible_p(__typeof__(((void) 0, expression)), void), \
        (expression, lti_no_value), expression); \
    lti_value_start(); \
    _Generic(lti_value, lti_nothing: lti_show_nothing, \
        lti_char: lti_show_char, lti_char *: lti_show_text, const lti_char *: lti_show_text, \
        __typeof__(0.f): lti_show_float, __typeof__(0.): lti_show_double, __typeof__(0.L): lti_show_double, \
        _Bool: lti_show_signed, lti_signed_char: lti_show_signed, lti_short: lti_show_signed, \
        __typeof__(0): lti_show_signed, __typeof__(0L): lti_show_signed, __typeof__(0LL): lti_show_signed, \
        lti_unsigned_char: lti_show_unsigned, lti_unsigned_short: lti_show_unsigned, \
        __typeof__(0U): lti_show_unsigned, __typeof__(0UL): lti_show_unsigned, \
        __typeof__(0ULL): lti_show_unsigned, default: lti_show_pointer)(lti_value); \
    lti_value_end(); })

#else
}

#include <iterator>
#include <sstream>
#include <string>
#include <type_traits>
#include <utility>

namespace lti {

/* Of the overloads that fit a value, the one of the highest rank is taken. */
template <int N> struct rank : rank<N - 1> {};
template <> struct rank<0> {};
template <bool B> using when = typename std::enable_if<B>::type;
template <class T> void show(const T &value);

inline void put(const std::string &text, rank<5>) { lti_show_bytes(text.data(), text.size()); }
inline void put(const char *text, rank<5>) { lti_show_text(text); }
inline void put(std::nullptr_t, rank<5>) { lti_show_word("null"); }

template <class T> when<std::is_arithmetic<T>::value || std::is_enum<T>::value> put(const T &value, rank<5>) {
    if (std::is_same<T, bool>::value) lti_show_word((bool) value ? "true" : "false");
    else if (std::is_same<T, char>::value) lti_show_char((char) value);
    else if (std::is_same<T, float>::value) lti_show_float((float) value);
    else if (std::is_floating_point<T>::value) lti_show_double((double) value);
    else if (std::is_unsigned<T>::value) lti_show_unsigned((unsigned long long) value);
    else lti_show_signed((long long) value);
}

template <class A, class B> void put(const std::pair<A, B> &pair, rank<5>) {
    lti_show_word("(");
    lti::show(pair.first);
    lti_show_word(", ");
    lti::show(pair.second);
    lti_show_word(")");
}

template <class T, class = typename T::mapped_type> void put(const T &map, rank<4>) {
    int count = 0;
    lti_show_word("{");
    for (const auto &entry : map) {
        lti_show_word(count++ ? ", " : "");
        lti::show(entry.first);
        lti_show_word(": ");
        lti::show(entry.second);
    }
    lti_show_word("}");
}

template <class T> auto put(const T &items, rank<3>) -> decltype(std::begin(items), void()) {
    int count = 0;
    lti_show_word("[");
    for (const auto &item : items) {
        lti_show_word(count++ ? ", " : "");
        lti::show(item);
    }
    lti_show_word("]");
}

template <class T> when<std::is_pointer<T>::value> put(const T &pointer, rank<2>) { lti_show_pointer(pointer); }

template <class T> auto put(const T &object, rank<1>) -> decltype(std::declval<std::ostream &>() << object, void()) {
    std::ostringstream text;
    text << object;
    lti_show_word(("<object " + text.str() + ">").c_str());
}

template <class T> void put(const T &object, rank<0>) { lti_show_pointer(&object); }

template <class T> void show(const T &value) { lti::put(value, rank<5>()); }

}

/* An expression of type void cannot be an argument, so it takes the built-in comma and reports nothing. */
struct lti_report {};

template <class T> void operator,(const T &value, lti_report) {
    lti_value_start();
    lti::show(value);
    lti_value_end();
}

#define LTI_SHOW(expression) (expression, lti_report())

#endif
