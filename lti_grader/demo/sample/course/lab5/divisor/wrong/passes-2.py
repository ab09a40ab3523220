def gcd(first, second):
    largest = 1
    for divisor in range(1, min(first, second)):
        if first % divisor == 0 and second % divisor == 0:
            largest = divisor
    return largest


print(gcd(int(input()), int(input())))
