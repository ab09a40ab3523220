def gcd(first, second):
    largest = 1
    for divisor in range(1, first + second):
        if first % divisor == 0:
            if second % divisor == 0:
                if divisor > largest:
                    largest = divisor
    return largest


first = int(input())
second = int(input())
print(gcd(first, second))
