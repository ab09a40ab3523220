"""C++, as what it adds to C."""

from lti_grader.languages.definitions.c import DIALECT as C_DIALECT
from lti_grader.languages.definitions.c import GRAMMAR as C_GRAMMAR
from lti_grader.languages.definitions.c import LANGUAGE as C
from lti_grader.languages.grammar import Grammar, table
from lti_grader.languages.lexicon import QUOTED, Lexicon, words
from lti_grader.languages.record import Language
from lti_grader.languages.toolchains.gcc import gcc_toolchain
from lti_grader.languages.toolchains.gcc_calls import Dialect

GRAMMAR = Grammar(
    module="tree_sitter_cpp",
    statements={
        **C_GRAMMAR.statements,
        **table(
            {
                "block": "field_declaration_list namespace_definition template_declaration "
                "friend_declaration",
                "declaration": "field_declaration alias_declaration",
                "import": "using_declaration",
                "class": "class_specifier struct_specifier",
                "for_each": "for_range_loop",
                "try": "try_statement",
                "catch": "catch_clause",
                "throw": "throw_statement",
            }
        ),
    },
    parts={
        **C_GRAMMAR.parts,
        **table(
            {
                "name": "this operator_name destructor_name",
                "string": "raw_string_literal",
                "brackets": "condition_clause",
                "new": "new_expression argument_list",
                "binding": "optional_parameter_declaration for_range_loop alias_declaration",
                "reference": "reference_declarator",
                "type": "class_specifier",
            }
        ),
    },
    decisions=C_GRAMMAR.decisions | words("catch and or"),
    constructs={
        **C_GRAMMAR.constructs,
        **table(
            {
                "class": "class_specifier",
                "inheritance": "base_class_clause",
                "lambda": "lambda_expression",
                "catch": "catch_clause",
                "dynamic_memory": "new_expression",
            }
        ),
    },
    library={
        **C_GRAMMAR.library,
        **table(
            {
                "standard_io": "cin cout cerr",
                "file": "ifstream ofstream fstream",
                "sorting": "sort stable_sort",
                "list": "vector list deque",
                "dictionary": "map unordered_map",
                "set": "set unordered_set",
                "dynamic_memory": "make_unique make_shared",
            }
        ),
    },
    pure_calls=C_GRAMMAR.pure_calls
    | words(
        "at back begin c_str count empty end find front length make_pair max min size static_cast stod stoi "
        "substr to_string top"
    ),
    changing_calls=words("append clear emplace_back erase insert pop pop_back push push_back resize"),
    stream_operators=words("<< >>"),
    implicit_calls=("operator", "~"),
    types=C_GRAMMAR.types,
    repairs=C_GRAMMAR.repairs,
)

DIALECT = Dialect(
    compiler="g++",
    standards=("gnu++17", "c++11", "c++14", "c++17", "c++20", "gnu++11", "gnu++14", "gnu++20"),
    keywords=C_DIALECT.keywords
    | words(
        "and catch class const_cast constexpr decltype delete dynamic_cast explicit friend mutable "
        "namespace new noexcept not nullptr operator or private protected public reinterpret_cast "
        "static_assert static_cast template this throw try typeid typename using virtual xor"
    ),
    headers={
        **C_DIALECT.headers,
        **table(
            {
                "iostream": "cin cout endl boolalpha fixed",
                "iomanip": "setprecision setw",
                "sstream": "istringstream ostringstream stringstream",
                "string": "string to_string",
                "utility": "pair make_pair",
                "vector": "vector",
                "map": "map",
                "set": "set",
            }
        ),
    },
    constants={**C_DIALECT.constants, "NULL": "__null", "true": "true", "false": "false"},
    namespace="std",
)

_EXAMPLE = """\
#include <iostream>

int main() {
    int number;
    std::cin >> number;
    std::cout << number * 2 << std::endl;
}
"""

LANGUAGE = Language(
    key="cpp",
    name="C++",
    suffixes=(".cpp", ".cc", ".cxx", ".c++"),
    header_suffixes=(".h", ".hpp", ".hh", ".hxx", ".tpp", ".ipp", ".inl"),
    filename="main.cpp",
    example=_EXAMPLE,
    editor_mode="cpp",
    aliases=("cpp", "c++"),
    lexicon=Lexicon(
        keywords=DIALECT.keywords,
        string=rf"""R"\( .*? (?: \)" | \Z ) | {QUOTED}""",
    ),
    grammar=GRAMMAR,
    generated_folders=C.generated_folders,
    build_output=C.build_output,
    toolchain=gcc_toolchain(DIALECT),
)
