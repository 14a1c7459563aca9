import { bench } from "vitest";

const fibonacci = (n) => (n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2));

bench("fibonacci 15", () => fibonacci(15));
bench("fibonacci 20", () => fibonacci(20));
