async function chart(code) {
  const [{ png, chart }] = (await run(`import matplotlib.pyplot as plt, pandas as pd\n${code}\nplt.show()`)).results
  assert.equal(Buffer.from(png, 'base64').toString('latin1', 1, 4), 'PNG')
  return chart
}

const line = await chart('plt.plot([1, 2], [10, 100], label="fast"); plt.yscale("log"); plt.title("Speed"); plt.xlabel("Time (s)")')
assert.deepEqual([line.type, line.title, line.x_unit, line.y_scale, line.elements], ['line', 'Speed', 's', 'log', [{ label: 'fast', points: [[1, 10], [2, 100]] }]])

const days = await chart('pd.Series([3, 4], pd.date_range("2026-01-01", periods=2)).plot()')
assert.deepEqual([days.x_scale, days.elements[0].points[1]], ['datetime', ['2026-01-02T00:00:00', 4]])

const several = await chart(`figure, axes = plt.subplots(1, 5); figure.suptitle("All")
axes[0].scatter(["a", "b"], [1, 2]); axes[1].barh(["a", "b"], [1, 2], label="g"); axes[2].pie([1, 3], labels=["a", "b"])
axes[3].boxplot([[1, 2, 3, 4, 100]]); axes[4].imshow([[1]])`)
assert.deepEqual([several.type, several.title], ['superchart', 'All'])
assert.deepEqual(several.elements.map(({ type, elements }) => [type, elements.at(-1)]), [
  ['scatter', { label: 'Group 0', points: [['a', 1], ['b', 2]] }],
  ['bar', { label: 'b', group: 'g', value: 2 }],
  ['pie', { label: 'b', angle: 270, radius: 1 }],
  ['box_and_whisker', { label: '1', min: 1, first_quartile: 2, median: 3, third_quartile: 4, max: 4, outliers: [100] }],
  ['unknown', undefined],
])
