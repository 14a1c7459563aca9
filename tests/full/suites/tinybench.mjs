import { withCodSpeed } from "@codspeed/tinybench-plugin";
import { Bench } from "tinybench";

const fibonacci = (n) => (n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2));
const bench = withCodSpeed(new Bench());

bench.add("fibonacci 15", () => fibonacci(15)).add("fibonacci 20", () => fibonacci(20));
await bench.run();
