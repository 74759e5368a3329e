/** @param {number} n */
function hotLoop(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum = (sum * 31 + i) | 0;
  return sum;
}

let total = 0;
for (let round = 0; round < 3000; round++) total ^= hotLoop(100000);
console.log(total);
