"""Parse the quoted cells of delimited text that hold arrays, such as "[1.5,2]" or "(1.5, 2)".

A Gaia bulk file has 3,190 such numbers in each line. Each is parsed to the same value as by
Python's `float`. A cell with any other content is left for the general CSV parser.

The functions take a `cursor` into NUL-terminated UTF-8 text whose terminator is at `end`. They
return the position after what they have parsed, or NULL if the text does not match.
"""

from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.math cimport NAN
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memchr, memcpy, strncmp

from .buffers cimport FLOAT64, allocate_vector, get_unchecked_data

cdef extern from *:
    int count_trailing_zeros "__builtin_ctzll"(unsigned long long) nogil
    # Declared without an exception value, because it cannot fail on a valid number.
    double PyOS_string_to_double(const char* text, char** end, void* overflow_exception)

ARRAY_MARKER = "\x02"

cdef enum:
    WORD_BYTES = 8
    MAX_UINT64_DIGITS = 19  # more digits may overflow
    MAX_EXACT_POWER = 22  # the largest power of ten that a double holds exactly
    MAX_EXPONENT = 100_000  # larger exponents saturate here instead of overflowing
    LOWERCASE_BIT = 0x20  # of an ASCII letter

cdef double[MAX_EXACT_POWER + 1] POWERS_OF_TEN = [
    10.0 ** power for power in range(MAX_EXACT_POWER + 1)
]
cdef uint64_t[WORD_BYTES + 1] INTEGER_POWERS_OF_TEN = [10 ** power for power in range(9)]
# Indexed by is_negative. Signs are unpredictable, so a lookup is faster than a branch.
cdef double[2] SIGNS = [1, -1]


cdef inline bint is_digit(const char* cursor) noexcept nogil:
    return <unsigned char>(cursor[0] - c'0') < 10


cdef inline int count_leading_digits(uint64_t word) noexcept nogil:
    """Return how many bytes of `word`, from the lowest, are below 10."""
    # Adding 0x76 sets the top bit of each byte that is 10 or more.
    cdef uint64_t non_digits = ((word + 0x7676767676767676ULL) | word) & 0x8080808080808080ULL
    if non_digits == 0:
        return WORD_BYTES
    return count_trailing_zeros(non_digits) >> 3


cdef inline uint64_t combine_digits(uint64_t word, int digit_count) noexcept nogil:
    """Return the number whose decimal digits are the lowest `digit_count` bytes of `word`."""
    # Shift the other bytes out, in two steps because a shift by 64 bits is undefined.
    cdef int half_shift = 4 * (WORD_BYTES - digit_count)
    word = (word << half_shift) << half_shift
    # Merge neighbours into numbers of two, then four, then eight digits.
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FFULL
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFFULL
    return (word * 10000 + (word >> 32)) & 0xFFFFFFFFULL


cdef inline const char* parse_fraction_digits(
    const char* cursor, const char* end, uint64_t* mantissa
) noexcept nogil:
    """Append the digits at `cursor` to `mantissa`.

    They are read eight at a time, since a branch per digit is mispredicted once per number.
    """
    cdef uint64_t word
    cdef int digit_count = WORD_BYTES
    while digit_count == WORD_BYTES and cursor + WORD_BYTES <= end:
        memcpy(&word, cursor, WORD_BYTES)
        word ^= 0x3030303030303030ULL  # maps the characters '0' to '9' to the bytes 0 to 9
        digit_count = count_leading_digits(word)
        mantissa[0] = (
            mantissa[0] * INTEGER_POWERS_OF_TEN[digit_count] + combine_digits(word, digit_count)
        )
        cursor += digit_count
    # Less than a word of text remains.
    while digit_count == WORD_BYTES and is_digit(cursor):
        mantissa[0] = 10 * mantissa[0] + cursor[0] - c'0'
        cursor += 1
    return cursor


cdef inline const char* parse_exponent(const char* cursor, int64_t* power) noexcept nogil:
    """Add the signed integer at `cursor`, which follows an "e", to `power`."""
    cdef bint is_negative = cursor[0] == c'-'
    cdef int64_t exponent = 0
    if is_negative or cursor[0] == c'+':
        cursor += 1
    if not is_digit(cursor):
        return NULL
    while is_digit(cursor):
        exponent = min(10 * exponent + cursor[0] - c'0', <int64_t>MAX_EXPONENT)
        cursor += 1
    power[0] += -exponent if is_negative else exponent
    return cursor


cdef inline const char* parse_missing_value(const char* cursor) noexcept nogil:
    """Skip "NaN", "nan" or "null"."""
    if strncmp(cursor, "NaN", 3) == 0 or strncmp(cursor, "nan", 3) == 0:
        return cursor + 3
    if strncmp(cursor, "null", 4) == 0:
        return cursor + 4
    return NULL


cdef inline const char* parse_number(const char* start, const char* end, double* value) noexcept:
    """Parse the decimal number at `start` into `value`. A missing value gives NaN."""
    cdef bint is_negative = start[0] == c'-'
    cdef const char* first_digit = start + 1 if is_negative else start
    if not is_digit(first_digit):
        value[0] = NAN
        return parse_missing_value(start)

    # The magnitude is mantissa * 10**power.
    cdef uint64_t mantissa = 0
    cdef int64_t power = 0
    cdef const char* cursor = first_digit
    while is_digit(cursor):
        mantissa = 10 * mantissa + cursor[0] - c'0'
        cursor += 1
    cdef int64_t digit_count = cursor - first_digit

    cdef const char* fraction
    if cursor[0] == c'.':
        fraction = cursor + 1
        cursor = parse_fraction_digits(fraction, end, &mantissa)
        digit_count += cursor - fraction
        power = -(cursor - fraction)
    if (cursor[0] | LOWERCASE_BIT) == c'e':
        cursor = parse_exponent(cursor + 1, &power)
        if cursor == NULL:
            return NULL

    # If both operands are exact doubles, the division rounds once, and so rounds correctly.
    cdef bint is_mantissa_exact = digit_count <= MAX_UINT64_DIGITS and mantissa < (1ULL << 53)
    cdef char* unused_end
    if is_mantissa_exact and -MAX_EXACT_POWER <= power <= 0:
        value[0] = <int64_t>mantissa / POWERS_OF_TEN[-power] * SIGNS[is_negative]
    else:
        value[0] = PyOS_string_to_double(start, &unused_end, NULL)
    return cursor


cdef const char* parse_array(
    const char* cursor, const char* end, double* values, Py_ssize_t* total_count
) noexcept:
    """Parse an array of two or more numbers, from its opening bracket through the closing quote.

    The numbers are written to `values`. On success, their count is added to `total_count`.
    """
    if cursor[0] != c'[' and cursor[0] != c'(':
        return NULL
    cdef char closing_bracket = c']' if cursor[0] == c'[' else c')'
    cdef Py_ssize_t count = 0
    while True:
        cursor += 1  # past the bracket or comma
        if cursor[0] == c' ':
            cursor += 1
        cursor = parse_number(cursor, end, values + count)
        if cursor == NULL:
            return NULL
        count += 1
        if cursor[0] != c',':
            break
    # A doubled quote is an escape, and does not end the cell.
    if cursor[0] != closing_bracket or cursor[1] != c'"' or cursor[2] == c'"' or count < 2:
        return NULL
    total_count[0] += count
    return cursor + 2


cdef inline const char* find_quote(const char* cursor, const char* end) noexcept nogil:
    return <const char*>memchr(cursor, c'"', end - cursor)


cdef str extract_line_arrays(line, double* values, list offsets):
    """Return `line` with markers in place of its arrays, and append to `values` and `offsets`."""
    cdef Py_ssize_t byte_count
    cdef const char* uncopied = PyUnicode_AsUTF8AndSize(line, &byte_count)
    cdef const char* end = uncopied + byte_count
    cdef const char* quote = find_quote(uncopied, end)
    cdef const char* cell_end
    cdef Py_ssize_t value_count = offsets[len(offsets) - 1]
    fragments = []
    while quote != NULL:
        cell_end = parse_array(quote + 1, end, values + value_count, &value_count)
        if cell_end != NULL:
            fragments.append(PyUnicode_DecodeUTF8(uncopied, quote - uncopied, NULL))
            fragments.append(ARRAY_MARKER)
            fragments.append(str(len(offsets) - 1))
            offsets.append(value_count)
            uncopied = cell_end
        else:  # skip a quoted cell that is not an array
            quote = find_quote(quote + 1, end)
            cell_end = end if quote == NULL else quote + 1
        quote = find_quote(cell_end, end)
    fragments.append(PyUnicode_DecodeUTF8(uncopied, end - uncopied, NULL))
    return "".join(fragments)


def extract_arrays(list lines):
    """Parse the quoted arrays in `lines`, and return (marked_lines, values, offsets).

    In `marked_lines`, array number i is replaced by ARRAY_MARKER followed by i. Its numbers are
    `values[offsets[i]:offsets[i + 1]]`, in float64.
    """
    # A number and its separator take at least two characters.
    max_value_count = sum(map(len, lines)) // 2 + 1
    values = allocate_vector(max_value_count, FLOAT64)
    cdef double* value_data = <double*>get_unchecked_data(values)
    offsets = [0]
    marked_lines = [extract_line_arrays(line, value_data, offsets) for line in lines]
    value_count = offsets[len(offsets) - 1]
    return marked_lines, values[:value_count], offsets
