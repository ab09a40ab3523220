def is_prime(number):
    for divisor in range(2, number):
        if number % divisor == 0:
            return False
    return number > 1


print("prime" if is_prime(int(input())) else "not prime")
