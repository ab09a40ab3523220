"""Java."""

from lti_grader.languages.grammar import Grammar, table
from lti_grader.languages.lexicon import QUOTED, TRIPLE_QUOTED, Lexicon, words
from lti_grader.languages.record import Language
from lti_grader.languages.toolchains import jdk

GRAMMAR = Grammar(
    module="tree_sitter_java",
    statements=table(
        {
            "block": "block class_body interface_body enum_body enum_body_declarations constructor_body "
            "switch_block finally_clause static_initializer synchronized_statement",
            "simple": "expression_statement explicit_constructor_invocation assert_statement",
            "declaration": "local_variable_declaration field_declaration constant_declaration enum_constant",
            "import": "import_declaration package_declaration",
            "function": "method_declaration constructor_declaration compact_constructor_declaration",
            "class": "class_declaration interface_declaration enum_declaration record_declaration",
            "if": "if_statement",
            "while": "while_statement",
            "do": "do_statement",
            "for": "for_statement",
            "for_each": "enhanced_for_statement",
            "switch": "switch_expression",
            "case": "switch_block_statement_group switch_rule",
            "try": "try_statement try_with_resources_statement",
            "catch": "catch_clause",
            "label": "labeled_statement",
            "break": "break_statement",
            "continue": "continue_statement",
            "return": "return_statement yield_statement",
            "throw": "throw_statement",
        }
    ),
    parts=table(
        {
            "comment": "line_comment block_comment",
            "name": "identifier type_identifier this super",
            "literal": "decimal_integer_literal hex_integer_literal octal_integer_literal true false "
            "binary_integer_literal decimal_floating_point_literal character_literal null_literal",
            "string": "string_literal",
            "brackets": "parenthesized_expression",
            "call": "method_invocation",
            "member": "field_access",
            "element": "array_access",
            "new": "object_creation_expression array_creation_expression array_initializer",
            "assignment": "assignment_expression",
            "update": "update_expression",
            "operation": "binary_expression unary_expression",
            "choice": "ternary_expression",
            "binding": "local_variable_declaration field_declaration constant_declaration formal_parameter "
            "catch_formal_parameter resource enhanced_for_statement enum_constant method_declaration "
            "constructor_declaration compact_constructor_declaration",
            "initialiser": "variable_declarator",
            "type": "class_declaration interface_declaration enum_declaration record_declaration",
        }
    ),
    decisions=words("if for while case catch && ||"),
    constructs=table(
        {
            "array": "array_creation_expression array_initializer array_access",
            "class": "class_declaration record_declaration",
            "inheritance": "superclass super_interfaces",
            "lambda": "lambda_expression",
            "catch": "catch_clause",
        }
    ),
    library=table(
        {
            "standard_io": "System",
            "file": "File Files FileReader FileWriter FileInputStream FileOutputStream RandomAccessFile",
            "sorting": "sort sorted parallelSort",
            "list": "List ArrayList LinkedList",
            "dictionary": "Map HashMap TreeMap LinkedHashMap",
            "set": "Set HashSet TreeSet LinkedHashSet",
        }
    ),
    pure_calls=words(
        "abs ceil charAt compareTo contains containsKey cos endsWith equals equalsIgnoreCase floor get "
        "indexOf isDigit isEmpty isLetter length max min pow round sin size split sqrt startsWith substring "
        "toCharArray toLowerCase toString toUpperCase trim valueOf"
    ),
    changing_calls=words("add addAll clear put push remove set"),
    types=table({"whole": "int long short", "real": "double float", "text": "String"}),
    string_comparison="a.equals(b)",
    implicit_calls=("toString", "equals", "hashCode", "compare", "iterator", "hasNext", "next", "run"),
)

_EXAMPLE = """\
import java.util.Scanner;

public class Main {
    public static void main(String[] args) {
        int number = new Scanner(System.in).nextInt();
        System.out.println(number * 2);
    }
}
"""

LANGUAGE = Language(
    key="java",
    name="Java",
    suffixes=(".java",),
    filename="Main.java",
    example=_EXAMPLE,
    editor_mode="java",
    aliases=("java",),
    lexicon=Lexicon(
        keywords=words(
            "abstract assert boolean break byte case catch char class continue default do double else enum "
            "extends false final finally float for if implements import instanceof int interface long native "
            "new null package private protected public return short static strictfp super switch "
            "synchronized this throw throws transient true try void volatile while"
        ),
        string=f"{TRIPLE_QUOTED} | {QUOTED}",
    ),
    grammar=GRAMMAR,
    has_many_mains=True,
    generated_folders=words("generated-sources generated-test-sources"),
    build_output=words("bin build dist gradle nbproject out target .bluej .class .ctxt .iml"),
    toolchain=jdk.TOOLCHAIN,
)
