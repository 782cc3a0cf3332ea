import java.net.URI;

// Prints the body at each URL, or why it could not be had.
public class Fetch {
    public static void main(String[] urls) {
        for (String url : urls) {
            try (var body = URI.create(url).toURL().openStream()) {
                System.out.println(new String(body.readAllBytes()));
            } catch (Exception e) {
                System.out.println(e);
            }
        }
    }
}
