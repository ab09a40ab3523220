def is_prime(number):
    for divisor in range(2, number):
        if number % divisor == 0:
            return False
        return True


print("prime" if is_prime(int(input())) else "not prime")
