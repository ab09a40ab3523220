"""What compilers and crashes say, in words that a beginner can act on."""

from lti_grader.messages import msg

_SEMICOLON = msg("A semicolon is missing, on this line or at the end of the one before.")
_BRACE = msg("The braces do not match. Check that each { has its }.")
_BRACKET = msg("A bracket is missing or out of place near this line.")
_QUOTE = msg("A quote is opened here and never closed.")
_CHARACTER = msg("This line has a character that is not code, such as a curly quote. Type it again.")
_UNKNOWN_NAME = msg(
    "This name is not declared. Check its spelling and capital letters, and declare it first."
)
_TWICE = msg("This name is declared twice. Remove one, or give it another name.")
_ARGUMENTS = msg("This call's arguments do not fit the function. Check how many there are, and their types.")
_TYPE = msg("A value has the wrong type for the way that it is used here.")
_RETURN = msg("This function can end without returning a value. Add a return for every case.")
_UNSET = msg("A variable is read before it has a value. Give it one where it is declared.")
_ELSE = msg("This else has no if. Look for missing braces, or a semicolon after the if's condition.")
_PRIVATE = msg("This member is private, so only its own class can use it.")
_MEMORY = msg("Your program used too much memory. Look for something that never stops growing.")
_RECURSION = msg("The stack is full. Check that recursion reaches its base case, and for a huge local array.")
_INDEX = msg("An index is out of range. The first item is at 0, and the last at the length minus 1.")
_DIVISION = msg("Your program divided by zero.")
_NOT_A_NUMBER = msg("Text that is not a number of the right kind was read as one.")
_NO_MAIN = msg("Your program has no main function to start from. Check how its first line is written.")
_ASSERTION = msg("A check did not hold.")

GCC_ERRORS = {
    r"No such file or directory": msg(
        "An included file was not found. Check its name, and hand it in if it is your own."
    ),
    r"stray |extended character": _CHARACTER,
    r"missing terminating": _QUOTE,
    r"at end of input|expected declaration before '\}'|before '\}' token.*identifier": _BRACE,
    r"expected (?:'[,=]',? (?:or )?)*';'|expected initializer": _SEMICOLON,
    r"expected '[()\]]'": _BRACKET,
    r"without a previous 'if'": _ELSE,
    r"'(?:cout|cin|endl|string|vector)' (?:was not declared|does not name)": msg(
        "This name is the standard library's. Include its header, and write std:: before it."
    ),
    r"implicit declaration": msg(
        "This function is not declared yet. Include its header, or put its prototype above this line."
    ),
    r"undeclared|not declared|unknown type name|does not name a type|no member named": _UNKNOWN_NAME,
    r"undefined reference": msg(
        "A function is used but never defined. Check its spelling, and that you handed in every file."
    ),
    r"redefinition|redeclar|multiple definition|conflicting (?:types|declaration)": _TWICE,
    r"too (?:few|many) arguments|no matching function": _ARGUMENTS,
    r"'::main' must return": msg("The main function must be declared as int main."),
    r"format '|-Werror=format": msg("The format does not fit the values. In scanf, put & before a variable."),
    r"lvalue required": msg("Only a variable can be given a value. To compare, write == and not =."),
    r"is private": _PRIVATE,
    r"control reaches end|no return statement": _RETURN,
    r"uninitialized": _UNSET,
    r"unused|set but not used": msg("Something here is never used, which this exercise does not allow."),
    r"ISO C|C\+\+ style comments|only allowed in C99|only available with": msg(
        "The version of the language that this exercise uses does not allow this."
    ),
    r"incompatible|invalid conversion|cannot convert|invalid operands|no match for": _TYPE,
    r"-Werror": msg("The compiler warns of this line, and this exercise allows no warnings."),
}
GCC_CRASHES = {
    "NoMain": _NO_MAIN,
    "MemoryError": _MEMORY,
    "StackOverflow": _RECURSION,
    "IndexOutOfBounds": _INDEX,
    "SegmentationFault": msg(
        "Your program used memory that is not its own. Check pointers, array indexes and the & in scanf."
    ),
    "ArithmeticError": _DIVISION,
    "IllegalInstruction": _RETURN,
    "Aborted": msg(
        "Your program was aborted. An assert failed, or memory was freed twice or written past its end."
    ),
    "out_of_range": _INDEX,
    "invalid_argument": msg("A function was given a value that it cannot use, such as text for a number."),
    "exception": msg("An exception was thrown, and nothing caught it."),
}

JAVA_ERRORS = {
    r"illegal character|unmappable": _CHARACTER,
    r"unclosed (?:string|character)": _QUOTE,
    r"reached end of file|class, interface,.* expected": _BRACE,
    r"';' expected": _SEMICOLON,
    r"'[()\]]'.* expected": _BRACKET,
    r"without 'if'": _ELSE,
    r"cannot find symbol": msg(
        "This name is not known. Check its spelling and capital letters, and that it is declared or imported."
    ),
    r"package .* does not exist": msg(
        "This package is not known. Check its spelling. Only Java's own library can be imported."
    ),
    r"already defined|duplicate class": _TWICE,
    r"cannot be applied|no suitable (?:method|constructor)": _ARGUMENTS,
    r"incompatible types|bad operand|cannot be dereferenced": _TYPE,
    r"missing return": _RETURN,
    r"might not have been initialized": _UNSET,
    r"from a static context": msg(
        "A static method can use this only through an object, unless it is static too."
    ),
    r"unreported exception": msg("This can throw an exception. Catch it, or add throws to the method."),
    r"private access": _PRIVATE,
    r"unreachable statement": msg("This line can never run. Look for a return or an endless loop above it."),
    r"should be declared in a file": msg(
        "A file can hold only one public class. Remove public from the others."
    ),
}
JAVA_CRASHES = {
    "NoMain": _NO_MAIN,
    "OutOfMemoryError": _MEMORY,
    "StackOverflowError": msg("A function kept calling itself. Check that it reaches its base case."),
    "IndexOutOfBoundsException": _INDEX,
    "ArithmeticException": _DIVISION,
    "NullPointerException": msg("A variable is null here. Give it an object before you use it."),
    "InputMismatchException": _NOT_A_NUMBER,
    "NumberFormatException": _NOT_A_NUMBER,
    "NoSuchElementException": msg("Your program asked for more input, or more items, than there are."),
    "FileNotFoundException": msg(
        "Your program opened a file that is not there. Use its name, with no folder."
    ),
    "IllegalFormatException": msg(
        "The format does not fit the values. Use %%d for an int, and %%f for a double."
    ),
    "ClassCastException": _TYPE,
    "ConcurrentModificationException": msg("A collection was changed while a loop was going through it."),
    "AssertionError": _ASSERTION,
}
