// Uploads a CSV file, has pandas sum it up, and saves the chart as revenue.png.
import { readFile, writeFile } from 'node:fs/promises'
import { Sandbox } from '@e2b/code-interpreter'

const sandbox = await Sandbox.create()

async function run(code) {
  const { error, results } = await sandbox.runCode(code)
  if (error) throw new Error(error.traceback)
  return results[0]
}

try {
  await sandbox.files.write('sales.csv', await readFile(new URL('sales.csv', import.meta.url)))

  const { data } = await run(`
import pandas as pd
sales = pd.read_csv('sales.csv', parse_dates=['date'])
sales['revenue'] = sales.units * sales.price
sales.groupby('shop', as_index=False).revenue.sum()`)
  data.shop.forEach((shop, row) => console.log(`${shop}: ${data.revenue[row].toFixed(2)} EUR`))

  // The second call has the first one's variables.
  const { png, chart } = await run(`
by_month = sales.pivot_table('revenue', sales.date.dt.strftime('%Y-%m'), 'shop', 'sum')
by_month.plot.bar(title='Revenue by month', xlabel='Month', ylabel='Revenue (EUR)', rot=0);`)
  await writeFile('revenue.png', png, 'base64')
  console.log(`revenue.png: ${chart.title}, with ${chart.elements.length} bars`)
} finally {
  await sandbox.kill()
}
