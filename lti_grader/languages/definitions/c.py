"""C."""

from lti_grader.languages.grammar import Grammar, table
from lti_grader.languages.lexicon import Lexicon, words
from lti_grader.languages.record import Language
from lti_grader.languages.toolchains.gcc import gcc_toolchain
from lti_grader.languages.toolchains.gcc_calls import Dialect

GRAMMAR = Grammar(
    module="tree_sitter_c",
    statements=table(
        {
            "block": "compound_statement else_clause preproc_else linkage_specification declaration_list",
            "directive": "preproc_if preproc_ifdef preproc_elif",
            "simple": "expression_statement",
            "declaration": "declaration type_definition struct_specifier union_specifier enum_specifier "
            "preproc_def preproc_function_def",
            "import": "preproc_include preproc_call",
            "function": "function_definition",
            "if": "if_statement",
            "while": "while_statement",
            "do": "do_statement",
            "for": "for_statement",
            "switch": "switch_statement",
            "case": "case_statement",
            "label": "labeled_statement",
            "break": "break_statement",
            "continue": "continue_statement",
            "goto": "goto_statement",
            "return": "return_statement",
        }
    ),
    parts=table(
        {
            "comment": "comment",
            "name": "identifier type_identifier field_identifier",
            "literal": "number_literal char_literal true false null",
            "string": "string_literal concatenated_string system_lib_string",
            "macro": "preproc_arg",
            "brackets": "parenthesized_expression",
            "call": "call_expression",
            "member": "field_expression",
            "element": "subscript_expression pointer_expression",
            "new": "initializer_list",
            "assignment": "assignment_expression",
            "update": "update_expression",
            "operation": "binary_expression unary_expression",
            "choice": "conditional_expression",
            "binding": "declaration field_declaration parameter_declaration type_definition enumerator "
            "function_definition preproc_def preproc_function_def",
            "initialiser": "init_declarator",
            "pointer": "pointer_declarator",
            "signature": "function_declarator",
            "type": "struct_specifier union_specifier",
        }
    ),
    decisions=words("if for while case && || #if #ifdef #elif"),
    constructs=table(
        {
            "array": "array_declarator subscript_expression",
            "pointer": "pointer_declarator",
            "struct": "struct_specifier",
            "goto": "goto_statement",
        }
    ),
    library=table(
        {
            "standard_io": "printf scanf scanf_s puts gets putchar getchar stdin stdout stderr",
            "file": "fopen fopen_s freopen FILE",
            "sorting": "qsort",
            "dynamic_memory": "malloc calloc realloc",
        }
    ),
    pure_calls=words(
        "abs atof atoi atol calloc ceil cos exp fabs floor fmax fmin fmod isalnum isalpha isdigit islower "
        "isspace isupper labs log log10 malloc pow round sin sqrt strchr strcmp strlen strncmp strstr tan "
        "tolower toupper"
    ),
    types=table({"whole": "char int long short unsigned", "real": "double float"}),
    string_comparison="strcmp(a, b) == 0",
    repairs={r"(?m)^(?=[ \t]*main[ \t]*\()(?<!int\n)(?<!void\n)": "int ", r"(?m)(?<=\S)[ \t]+$": ""},
)

_KEYWORDS = words(
    "_Bool auto bool break case char const continue default do double else enum extern false float "
    "for goto if inline int long register restrict return short signed sizeof static struct switch "
    "true typedef union unsigned void volatile while"
)

DIALECT = Dialect(
    compiler="gcc",
    standards=("gnu17", "c89", "c99", "c11", "c17", "c2x", "gnu89", "gnu99", "gnu11", "gnu2x"),
    keywords=_KEYWORDS,
    headers=table(
        {
            "stdio.h": "printf puts putchar scanf getchar fgets fopen sprintf snprintf stdin stdout",
            "stdlib.h": "malloc calloc realloc free atoi rand srand qsort",
            "stddef.h": "NULL size_t",
            "string.h": "strcmp strncmp strcpy strncpy strcat strlen memcmp memcpy memset",
            "math.h": "fabs sqrt pow floor ceil",
            "limits.h": "INT_MAX INT_MIN LONG_MAX LONG_MIN UINT_MAX",
            "assert.h": "assert",
        }
    ),
    constants={
        "NULL": "((void *) 0)",
        "INT_MAX": "__INT_MAX__",
        "INT_MIN": "(-__INT_MAX__ - 1)",
        "LONG_MAX": "__LONG_MAX__",
        "LONG_MIN": "(-__LONG_MAX__ - 1)",
        "UINT_MAX": "(__INT_MAX__ * 2U + 1)",
        "true": "1",
        "false": "0",
    },
)

_EXAMPLE = """\
#include <stdio.h>

int main(void) {
    int number;
    if (scanf("%d", &number) == 1) {
        printf("%d\\n", number * 2);
    }
    return 0;
}
"""

LANGUAGE = Language(
    key="c",
    name="C",
    suffixes=(".c",),
    header_suffixes=(".h",),
    filename="main.c",
    example=_EXAMPLE,
    editor_mode="cpp",
    aliases=("c",),
    lexicon=Lexicon(keywords=_KEYWORDS),
    grammar=GRAMMAR,
    generated_folders=words("cmakefiles cmake-build-debug cmake-build-release"),
    build_output=words(
        "bin build debug obj release x64 x86 .cbp .depend .exe .filters .gch .ilk .layout .o .obj .pdb .sln "
        ".user .vcxproj"
    ),
    toolchain=gcc_toolchain(DIALECT),
)
