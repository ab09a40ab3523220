def gcd(first, second):
    while second:
        first, second = second, first % second
    return first


print(gcd(int(input()), int(input())))
