# %% [markdown]
# # A tiny assignment
#
# Three exercises of three points each, and one question.

# %% setup
from nslab.lab import Assignment

lab = Assignment.from_command_line()

# %%
import math

import torch

from nslab.lab import expect

PRIMES = [2, 3, 5, 7]


# %% exercise
def double(x):
    """Twice a tensor."""
    # BEGIN SOLUTION
    return 2 * x
    # END SOLUTION


# %% check
@lab.check("double", points=1)
def check_double(double):
    expect(double(torch.ones(2)), torch.tensor([2.0, 2.0]))


# %% hidden
@lab.hidden("double", points=2)
def on_random_vectors(double, rng):
    """Random vectors."""
    secret_vector = torch.randn(rng.randint(3, 6))
    expect(double(secret_vector.clone()), secret_vector + secret_vector, given=secret_vector)


# %% wrong
@lab.wrong("double")
def adds_one(x):
    return x + 1


# %% exercise
def factorial(n):
    """The product of 1 to n."""
    # BEGIN SOLUTION
    return math.prod(range(1, n + 1))
    # END SOLUTION


# %% check
@lab.check("factorial", points=1)
def check_factorial(factorial):
    expect(factorial(3), 6, given={"n": 3})


# %% hidden
@lab.hidden("factorial", points=1)
def on_larger_numbers(factorial, rng):
    """Larger numbers."""
    secret_n = rng.randint(5, 10_000) % 400 + 5
    mistakes = [(sum(range(secret_n + 1)), "Multiply, do not add.")]
    expect(factorial(secret_n), math.factorial(secret_n), given={"n": secret_n}, mistakes=mistakes)


@lab.hidden("factorial", points=1)
def on_zero(factorial, rng):
    """The empty product."""
    expect(factorial(0), 1, given={"n": 0})


# %% hints [markdown]
# ### It never returns
# Stop at 0.


# %% wrong
@lab.wrong("factorial")
def adds(n):
    return sum(range(n + 1))


# %% right
@lab.right("factorial")
def by_recursion(n):
    return n * by_recursion(n - 1) if n else 1


# %% exercise
def divisors(n):
    """Those of PRIMES that divide n."""
    # BEGIN SOLUTION
    return [prime for prime in PRIMES if n % prime == 0]
    # END SOLUTION


# %% check
@lab.check("divisors", points=1)
def check_divisors(divisors):
    expect(divisors(6), [2, 3], given={"n": 6})


# %% hidden
@lab.hidden("divisors", points=2)
def on_products(divisors, rng):
    """Products of primes."""
    secret_primes = sorted([7, *rng.sample([2, 3, 5], 2)])
    expect(divisors(math.prod(secret_primes)), secret_primes)


# %% wrong
@lab.wrong("divisors")
def only_small_ones(n):
    return [prime for prime in (2, 3) if n % prime == 0]


# %% experiment
if lab.ready("factorial"):
    print("The experiment gave", factorial(5))

# %% written [markdown]
# ### Question 1: why one? (4 points)
#
# Why is the factorial of 0 defined as 1?

# %% rubric [markdown]
# Full marks for saying that the empty product has to be the identity of multiplication.
